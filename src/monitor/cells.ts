import { inert } from "../text.ts";
import { widthOf } from "../views/format.ts";

// Styled text, and how it is fitted to a width. A style is never part of the text, so no text can set one.

export type Tone = "plain" | "dim" | "bold" | "good" | "bad" | "warn" | "accent" | "focus" | "selected" | "alert";
export type Span = [text: string, tone?: Tone];
export type Line = Span[];

const segmenter = new Intl.Segmenter();
/** Characters that are one cell wide and join with no other. The common case needs no segmenting. */
const SIMPLE =
  /^[ -~\u00a1-\u00ac\u00ae-\u024f\u2010-\u2027\u2039\u203a\u2190-\u2193\u2500-\u25a9\u25b2-\u25b5\u25cb-\u25cf\u2713\u2717]*$/;

/** What each cell shows. The second cell of a wide character is empty. */
export function cellsOf(text: string): string[] {
  if (SIMPLE.test(text)) return text.split("");
  return [
    ...segmenter.segment(
      inert(text)
        .replace(/\t/g, "    ")
        .replace(/[\n\u2028\u2029]/g, " "),
    ),
  ].flatMap(({ segment }) => {
    // Terminals disagree on the width of an emoji that is made of several characters, and agree on its first.
    const plain = /\p{RI}/u.test(segment)
      ? "⚑"
      : segment.replace(/[\ufe0f\u20e3]|(?<=\p{Extended_Pictographic}).+/gsu, "");
    const shown = plain.length > 24 || widthOf(plain) > 2 ? "�" : plain;
    return [[], [shown], [shown, ""]][widthOf(shown)] ?? [];
  });
}

export const lengthOf = (line: Line) =>
  line.reduce((sum, [text]) => sum + (SIMPLE.test(text) ? text : cellsOf(text)).length, 0);

/** The first cells, without half of a wide character. */
const take = (cells: string[], n: number) => (cells[n] === "" ? [...cells.slice(0, n - 1), " "] : cells.slice(0, n));

/** Exactly `width` cells: cut with an ellipsis, or padded. */
export function clip(line: Line, width: number): Line {
  const spare = line.every(([text]) => SIMPLE.test(text))
    ? line.reduce((room, [text]) => room - text.length, width)
    : -1;
  if (spare >= 0) return [...line, [" ".repeat(spare)]];
  const spans = line.map(([text, tone]) => ({ cells: cellsOf(text.slice(0, 16 * Math.max(width, 8))), tone }));
  const length = spans.reduce((sum, { cells }) => sum + cells.length, 0);
  let room = Math.max(0, length > width ? width - 1 : width);
  const kept = spans.flatMap(({ cells, tone }): Line => {
    const some = room > 0 ? take(cells, room) : [];
    room -= some.length;
    return some.length > 0 ? [[some.join(""), tone]] : [];
  });
  return [...kept, length > width && width > 0 ? ["…", kept.at(-1)?.[1]] : [" ".repeat(room)]];
}

/** The right part keeps its room, and the left gives way. */
export function spread(left: Line, right: Line, width: number): Line {
  const kept = Math.min(lengthOf(right), width);
  return [
    ...clip(left, Math.max(0, width - kept - 1)),
    ...(kept < width ? ([[" "]] as Line) : []),
    ...clip(right, kept),
  ];
}

/** Breaks at spaces where it can. The lines after the first are indented by `hang`, or else up to its last column. */
export function wrap(line: Line, width: number, hang?: number): Line[] {
  const cells = line.flatMap(([text, tone]) => cellsOf(text).map((cell) => ({ cell, tone })));
  const half = Math.floor(width / 2);
  const column = cells
    .slice(0, half + 1)
    .findLastIndex(({ cell }, at) => cell !== " " && cells[at - 1]?.cell === " " && cells[at - 2]?.cell === " ");
  const indent = Math.min(hang ?? Math.max(0, column), half);
  const lines: Line[] = [];
  for (let at = 0; at < cells.length || lines.length === 0; ) {
    const margin = lines.length > 0 ? indent : 0;
    const room = Math.max(2, width - margin);
    let end = Math.min(cells.length, at + room);
    if (end < cells.length) {
      const space = cells.slice(at, end + 1).findLastIndex(({ cell }) => cell === " ");
      end = space > room / 2 ? Math.min(end, at + space + 1) : end - Number(cells[end]?.cell === "");
    }
    const row: Line = [[" ".repeat(margin)]];
    for (const { cell, tone } of cells.slice(at, end)) {
      const last = row.at(-1) as Span;
      if (last[1] === tone) last[0] += cell;
      else row.push([cell, tone]);
    }
    lines.push(row);
    at = end + Number(end - at === room && cells[end]?.cell === " ");
  }
  return lines;
}

export function bar(share: number, width: number, tone: Tone): Line {
  const full = Math.round(Math.min(1, Math.max(0, share)) * width);
  return [
    ["━".repeat(full), tone],
    ["─".repeat(width - full), "dim"],
  ];
}
