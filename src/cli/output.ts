import { styleText } from "node:util";
import { inert } from "../text.ts";

export type Style = Parameters<typeof styleText>[0];

const coloured = process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";

/** Everything that a command prints goes through here, so no text of an agent's reaches the terminal live. */
export function say(text = "", style?: Style): void {
  const safe = inert(text);
  process.stdout.write(`${style && coloured ? styleText(style, safe) : safe}\n`);
}

export function sayJson(value: unknown): void {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  process.stdout.write(
    `${JSON.stringify(value, null, 2).replace(/[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g, escaped)}\n`,
  );
}

/** Columns as wide as their widest cell. */
export function table(rows: string[][], margin = ""): string {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  return rows
    .map((row) => (margin + row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ")).trimEnd())
    .join("\n");
}

export const dollars = (usd: number) => `$${usd.toFixed(2)}`;

/** What goes on meanwhile, kept apart from the answer. */
export function note(text: string): void {
  process.stderr.write(`${inert(text)}\n`);
}
