import { taskOf } from "./board.ts";
import type { Board, CheckResult, Entry, Evidence, Line, Mind, Project, Task, Terms } from "./types.ts";

/** What to run on a commit, and which of those may fail without holding it back. */
export interface Exam {
  checks: string[];
  excused: string[];
}

/** The project's checks, then those of every task that the commit holds. A task's own checks always bind. */
function examOf(project: Project, tasks: Task[], red: string[]): Exam {
  const own = new Set(tasks.flatMap((task) => task.is.checks));
  return {
    checks: [...new Set([...(project.terms?.checks ?? []), ...own])],
    excused: red.filter((command) => !own.has(command)),
  };
}

const tasksOf = (board: Board, entries: Entry[]) => entries.map((entry) => taskOf(board, entry.task));

export function examOfTask(board: Board, project: Project, task: Task): Exam {
  const { entries = [], red = [] } = project.integration ?? {};
  const beneath = entries.slice(0, entries.findIndex((entry) => entry.commit === task.work?.start) + 1);
  return examOf(project, [...tasksOf(board, beneath), task], [...red, ...(task.work?.red ?? [])]);
}

export function examOfCandidate(board: Board, project: Project, line: Line, entries: Entry[]): Exam {
  return examOf(project, tasksOf(board, [...line.entries, ...entries]), line.red);
}

export function setupFailure(evidence: Pick<Evidence, "setup"> | undefined): CheckResult | undefined {
  return evidence?.setup?.exit ? evidence.setup : undefined;
}

export function failures(evidence: Evidence, excused: string[] = []): CheckResult[] {
  const setup = setupFailure(evidence);
  return setup ? [setup] : evidence.results.filter(({ command, exit }) => exit !== 0 && !excused.includes(command));
}

export function covers(evidence: Pick<Evidence, "results">, checks: string[]): boolean {
  const ran = new Set(evidence.results.map((result) => result.command));
  return checks.every((command) => ran.has(command));
}

export function independent(reviewers: Mind[], writers: Mind[], by: Terms["independence"]): boolean {
  return reviewers.length > 0 && reviewers.every((reviewer) => writers.every((writer) => writer[by] !== reviewer[by]));
}

export function describeMinds(minds: Mind[]): string {
  return minds.map(({ family, model }) => (family === model ? family : `${model} (${family})`)).join(", ");
}
