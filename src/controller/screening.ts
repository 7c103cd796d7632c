import type { Ending } from "../board/moves.ts";
import { withAcceptance } from "../board/new-tasks.ts";
import type { Task } from "../board/types.ts";
import { Path } from "../config/checks.ts";
import { readProposal } from "../config/proposal.ts";
import type { ResultOf } from "../link/results.ts";

// A result that holds tasks or an answer becomes a move here, with whatever a script can see is wrong with it.

const PROSE = [
  /\n/,
  /^(`|[-*•$] |\d+[.)] )/,
  /^(?!Rscript )\p{Lu}\p{Ll}+:? /u,
  /^(run|verify|ensure|confirm|check|the|all|make sure|test that) /,
  /(?<!\s-[\w-]*)\s(should|must|succeeds|(passes|tests pass)$|exits? (with|0)|returns|prints|(is|are) (green|clean|ok)|and (confirm|verify|check|see|then))(\s|$)/,
  /, (then|and|which) |^tests? pass/,
  /[\w"']\s+\([a-z][\w\s,]*\)\.?$/i,
];

/** Whether a model has put words into a check. What is in quotes is the command's own business. */
export function isOneCommand(check: string): boolean {
  const bare = check.replace(/(?<!\w)'[^']*'|"(?:[^"\\]|\\.)*"/g, '""');
  return !PROSE.some((pattern) => pattern.test(bare));
}

const filled = (lines: string[]) => [...new Set(lines.map((line) => line.trim()).filter(Boolean))];

function screenTask(name: string, task: { checks: string[]; after?: string[]; scope: string[] }) {
  const [checks, after] = [filled(task.checks), filled(task.after ?? [])];
  const paths = filled(task.scope).map((typed) => ({ typed, path: Path.safeParse(typed).data }));
  const problems = [
    ...[...checks, ...after].flatMap((check) =>
      isOneCommand(check)
        ? []
        : `${name} has a check that does not read as one shell command. Move words to acceptance, or quote them if they are arguments: ${check}`,
    ),
    ...paths.flatMap(({ typed, path }) =>
      path ? [] : `${name} has a scope that is no path in the repository: ${typed}`,
    ),
  ];
  return { fields: { checks, after, scope: paths.flatMap(({ path }) => path ?? []) }, problems };
}

export function screenPlan(result: ResultOf<"qa"> & Partial<ResultOf<"plan">>): Ending {
  const { environment, problems } = readProposal(result.environment);
  const tasks = result.tasks.map(({ key, title, intent, acceptance, depends, ...rest }) => {
    const screened = screenTask(`"${key}"`, rest);
    problems.push(...screened.problems);
    return { key, title, depends, ...screened.fields, text: withAcceptance(intent.trim(), acceptance) };
  });
  if (environment) problems.push(...screenTask("the environment", { ...environment, scope: [] }).problems);
  return {
    type: "plan",
    tasks,
    environment,
    summary: result.summary,
    problems,
    result: JSON.stringify(result, null, 1),
  };
}

export function screenAsk(answer: ResultOf<"ask">): Ending {
  const { action, text, title, acceptance } = answer;
  const result = JSON.stringify(answer, null, 1);
  if (action === "analyst") return { type: "route", text, result, problems: [] };
  if (action === "draft") {
    const { fields, problems } = screenTask("the draft", answer);
    if (!title.trim()) problems.push("the draft has no title");
    if (filled(acceptance).length === 0) problems.push("the draft has no acceptance points");
    return { type: "route", text, draft: { title, acceptance, depends: [], ...fields }, result, problems };
  }
  if (!text.trim()) return { type: "answer", text, result, problems: [`the ${action} has no text`] };
  return action === "answer"
    ? { type: "answer", text, result, problems: [] }
    : { type: "release", cause: "blocked", need: "question", reason: text };
}

/** Numbers that stand for an amount: not those in a name, a path, a date or a time, nor those that count off a list. */
function numbersIn(text: string): string[] {
  let item = 0;
  const plain = text
    .replace(/^\s*(\d{1,2})[.)] /gm, (all, n) => {
      if (Number(n) !== 1 && Number(n) !== item + 1) return all;
      item = Number(n);
      return " ";
    })
    .replace(/\b\d{4}-\d\d(-\d\d)?(T[\d:.]+Z?)?|\b\d\d?:\d\d(:\d\d)?\b|\.\w+:\d+(-\d+)?|\b(USD|EUR|GBP|JPY|CHF)/g, " ");
  const found =
    plain.match(
      /(?<![\p{Script=Latin}\d_#]|[\p{Script=Latin}\d_][.]|\p{Script=Latin}[-/])\d+(?:[.,]\d+)*(?![\d_]|\.\p{L})/gu,
    ) ?? [];
  return found.map((number) => number.replace(/,(?=\d{3}\b)/g, ""));
}

/** The numbers in an answer that neither the question nor a figure with a source has. */
export function unsourced({ answer, figures }: ResultOf<"analysis">, question: string): string[] {
  const sourced = figures.filter(({ source }) => source.trim()).map(({ figure }) => figure);
  const known = new Set([question, ...sourced].flatMap(numbersIn));
  return [...new Set(numbersIn(answer))].filter((number) => !known.has(number));
}

export function screenAnalysis(result: ResultOf<"analysis">, { is, replies = [] }: Task): Ending {
  const { answer, figures } = result;
  const missing = unsourced(result, [is.text, ...replies.map(({ text }) => text)].join("\n"));
  const problems = [
    ...(answer.trim() ? [] : ["the answer is empty"]),
    ...figures.filter(({ source }) => !source.trim()).map(({ figure }) => `the figure "${figure}" has no source`),
    ...(missing.length > 0
      ? [`these numbers in the answer are not among the figures with a source: ${missing.join(", ")}`]
      : []),
  ];
  const sources = figures.map(({ figure, source }) => `${figure}\n${source.trim().replace(/^/gm, "    ")}`);
  const text = [answer.trim(), ...(sources.length > 0 ? ["", "Sources:", ...sources] : [])].join("\n");
  return { type: "answer", text, problems, result: JSON.stringify(result, null, 1) };
}
