import { taskOf, tipOf } from "../board/board.ts";
import { ownRepo, runGit } from "../git/run.ts";
import { findTask, loadContext, type ProjectOption } from "./context.ts";
import { STALE_INTEGRATION } from "./describe.ts";
import { type Style, say } from "./output.ts";

const STYLES: [start: RegExp, style: Style][] = [
  [/^(diff |\+\+\+ |--- )/, "bold"],
  [/^@@/, "cyan"],
  [/^\+/, "green"],
  [/^-/, "red"],
];

/** Control characters in a change are shown as their pictures: to hide them would hide part of the change. */
const picture = (character: string) => String.fromCodePoint(0x2400 + Math.min(character.charCodeAt(0), 0x21));

export async function diff({ id, stat, ...options }: { id?: string; stat?: boolean } & ProjectOption): Promise<void> {
  const { place, board, project } = await loadContext(options);
  const task = id === undefined ? undefined : findTask(board, id);
  const line = board.projects.get(project)?.integration;
  const whole = line?.entries.some((entry) => taskOf(board, entry.task).state === "done") && {
    start: line.base.commit,
    ...tipOf(line),
  };
  const change = task ? (task.saved ?? task.work) : whole;
  if (!change)
    return say(
      task
        ? `Task ${task.is.id} has no change yet. It is in ${task.state}.`
        : `${project} has no done task that has not landed.`,
    );
  if (!task && board.projects.get(project)?.rebuild) say(STALE_INTEGRATION, "yellow");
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
