import { ownRepo, runGit } from "../git/run.ts";
import { findTask, loadContext } from "./context.ts";
import { type Style, say } from "./output.ts";

const STYLES: [start: RegExp, style: Style][] = [
  [/^(diff |\+\+\+ |--- )/, "bold"],
  [/^@@/, "cyan"],
  [/^\+/, "green"],
  [/^-/, "red"],
];

/** Control characters in a change are shown as their pictures: to hide them would hide part of the change. */
const picture = (character: string) => String.fromCodePoint(0x2400 + Math.min(character.charCodeAt(0), 0x21));

export async function diff({ id, stat }: { id: string; stat?: boolean }): Promise<void> {
  const { place, board } = await loadContext();
  const task = findTask(board, id);
  const change = task.saved ?? task.work;
  if (!change) return say(`Task ${task.is.id} has no change yet. It is in ${task.state}.`);
  const args = [
    "-c",
    "core.quotePath=false",
    "diff-tree",
    "-r",
    "-M",
    stat ? "--stat" : "--patch",
    change.start,
    change.commit,
  ];
  const text = (await runGit(ownRepo(place.upstream), args)).stdout.toString().replace(/\r?\n$/, "");
  const shown = text.replaceAll("\r\n", "\n").replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, picture);
  if (!process.stdout.isTTY) return say(shown);
  for (const line of shown.split("\n")) say(line, STYLES.find(([start]) => start.test(line))?.[1]);
}
