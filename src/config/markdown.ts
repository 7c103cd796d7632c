import { statSync } from "node:fs";
import { stringify } from "yaml";
import type * as z from "zod";
import { codeOf, usageError } from "../errors.ts";
import { readText } from "../files.ts";
import { Checks, Paths } from "./checks.ts";
import { list, parseYaml, section, text } from "./yaml.ts";

// Task files and briefs, as people write them.

const TEXT_LIMIT_BYTES = 1024 * 1024;

export function readMarkdown(path: string, name: string): string {
  try {
    const file = statSync(path);
    if (file.isDirectory())
      throw usageError(`${name} is a folder\nName the Markdown files in it, such as: ${name}/*.md`);
    if (file.size > TEXT_LIMIT_BYTES)
      throw usageError(`${name} is larger than the limit of 1 MB\nSplit it, or keep bulky data in the repository.`);
    return readText(path);
  } catch (error) {
    throw codeOf(error) === "ENOENT" ? usageError(`${name} does not exist`) : error;
  }
}

export function linesOf(source: string, name: string): string[] {
  if (!/[\0\uFFFD]/.test(source)) return source.split(/\r\n?|\n/);
  throw usageError(`${name} is not UTF-8 text\nSave it as UTF-8, then run the command again.`);
}

/** `frontMatter` has its fences and the lines before them, and `yaml` begins on `firstLine`. */
export function splitFrontMatter(source: string, name: string) {
  const lines = linesOf(source, name);
  const isFence = (line: string) => line.trim() === "---";
  const open = lines.findIndex((line) => line.trim() !== "");
  const fenced = isFence(lines[open] ?? "");
  const close = fenced ? lines.findIndex((line, at) => at > open && isFence(line)) : -1;
  if (fenced && close < 0) throw usageError(`${name}:${open + 1}: the front matter has no closing "---" line`);
  return {
    frontMatter: lines
      .slice(0, close + 1)
      .map((line) => `${line}\n`)
      .join(""),
    yaml: fenced ? lines.slice(open + 1, close).join("\n") : "",
    firstLine: open + 2,
    body: lines
      .slice(close + 1)
      .join("\n")
      .trim(),
  };
}

export function parseMarkdown<Schema extends z.ZodType>(source: string, schema: Schema, name: string) {
  const { yaml, firstLine, body } = splitFrontMatter(source, name);
  return { fields: parseYaml(yaml, schema, name, firstLine), body };
}

const TaskIds = list(text.regex(/^#?\d{1,9}([ ,]+#?\d{1,9})*$/, "expected task ids, such as [3, 5]")).transform(
  (items) => items.flatMap((item) => item.match(/\d+/g) ?? []).map(Number),
);

/** git's rules for a ref's name. */
const BranchName = text.refine(
  (name) => !/^[-/.]|[\s\p{Cc}~^:?*[\\]|\.\.|@\{|\/[/.]|\.lock(\/|$)|[/.]$|^(@|HEAD)$/u.test(name),
  "not a valid name for a git branch",
);

const TaskFields = section({
  title: text.optional(),
  depends: TaskIds.default([]),
  checks: list(text).default([]),
  after: list(text).optional(),
  scope: Paths.optional(),
  role: text.toLowerCase().optional(),
  branch: BranchName.optional(),
});

/** The title is the opening heading. With none, it is the first line, which also stays in the text. */
export function parseTask(source: string, name: string) {
  const { fields, body } = parseMarkdown(source, TaskFields, name);
  const [first = "", ...rest] = body.split("\n");
  const heading = /^#+\s+(.*\S)/.exec(first)?.[1];
  const title = fields.title ?? heading ?? first.trim();
  if (!title) throw usageError(`${name} is empty\nA task needs at least a line that says what to do.`);
  const headed = heading === title && title.length <= 200;
  return { ...fields, title, text: headed ? rest.join("\n").trim() : body };
}

/** A task as a file for the user to edit, which `parseTask` reads back. */
export function taskSource({
  title,
  text,
  depends,
  checks,
  after,
  scope,
  role,
  branch,
}: ReturnType<typeof parseTask>): string {
  return `---\n${stringify({ depends, checks, after, scope, role, branch }, { lineWidth: 0 })}---\n# ${title}\n\n${text}\n`;
}

const BriefFields = section({ base: text.optional(), checks: Checks.optional() });

export const BRIEF_HEADINGS = ["Goal", "What it must do", "Constraints", "Out of scope"];

export interface Brief extends z.infer<typeof BriefFields> {
  /** Undefined while the brief holds nothing but the template's own headings and hints. */
  text: string | undefined;
}

export function parseBrief(source: string, project: string, name: string): Brief {
  const { fields, body } = parseMarkdown(source, BriefFields, name);
  const written = body.replace(/<!-- hint:.*?-->\n*/gs, "").trim();
  const template = new Set(["", project, ...BRIEF_HEADINGS].map((heading) => heading.toLowerCase()));
  const touched = written.split("\n").some(
    (line) =>
      !template.has(
        line
          .replace(/^\s*#+/, "")
          .trim()
          .toLowerCase(),
      ),
  );
  return { ...fields, text: touched ? written : undefined };
}
