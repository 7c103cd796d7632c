import { type Repo, startOfOutput } from "../git/run.ts";

export interface Change {
  start: string;
  commit: string;
}

export function readChange(upstream: Repo, { start, commit }: Change, forms: string[], limit = Infinity) {
  return startOfOutput(
    upstream,
    ["-c", "core.quotePath=false", "diff-tree", "-r", "-M", ...forms, start, commit],
    limit,
  );
}

const picture = (character: string) => String.fromCodePoint(0x2400 + Math.min(character.charCodeAt(0), 0x21));

export type DiffPart = "file" | "hunk" | "added" | "removed";
const PARTS: Record<string, DiffPart> = { "+": "added", "-": "removed" };

/** Each line with what it is. Control characters are shown as their pictures: to hide them would hide part of the change. */
export function diffLines(diff: string): [line: string, part?: DiffPart][] {
  const shown = diff
    .replace(/\r?\n$/, "")
    .replaceAll("\r\n", "\n")
    .replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, picture);
  let inHeader = false;
  return shown.split("\n").map((line) => {
    if (line.startsWith("diff ") || line.startsWith("@@")) inHeader = line.startsWith("diff ");
    return [line, inHeader ? "file" : line.startsWith("@@") ? "hunk" : PARTS[line[0] ?? ""]];
  });
}
