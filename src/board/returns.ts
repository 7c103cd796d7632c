import { count } from "../text.ts";
import { projectOf, tasksIn } from "./board.ts";
import type { Board, Feedback, State, Task, Tries } from "./types.ts";

const BOUNDS = {
  runs: { limit: 3, noun: "failed run" },
  checkpoints: { limit: 10, noun: "checkpoint" },
  checks: { limit: 3, noun: "failed round" },
  reviews: { limit: undefined, noun: "review" },
  conflicts: { limit: 5, noun: "merge conflict" },
};

export function block(task: Task, reason: string, resume: State = "todo"): Task {
  return { ...task, state: "blocked", blocked: { reason, resume } };
}

/** Counts a try, and hands the task to the user when that was the last (invariant 8). */
export function useTry(board: Board, task: Task, kind: keyof Tries, detail: string): Task {
  const used = task.tries[kind] + 1;
  const counted = { ...task, tries: { ...task.tries, [kind]: used } };
  const { limit = projectOf(board, task.is.project).terms?.rounds ?? 1, noun } = BOUNDS[kind];
  return used < limit ? counted : block(counted, `after ${count(used, noun)}: ${detail}`, task.state);
}

const TRY_OF = { checks: "checks", merge: "checks", review: "reviews", conflict: "conflicts" } as const;

export function describeFeedback({ cause, notes, failed }: Feedback): string {
  const commands = failed.map((result) => `\`${result.command}\``).join(", ");
  return {
    checks: `${commands} failed`,
    merge: `${commands} failed on top of integration`,
    review: `the reviewer asked for changes${notes[0] ? `: ${notes[0]}` : ""}`,
    conflict: `conflict with integration in ${notes.join(", ")}`,
  }[cause];
}

export function sendBack(board: Board, task: Task, feedback: Feedback): Task {
  const returned: Task = { ...task, state: "todo", round: task.round + 1, feedback };
  return useTry(board, returned, TRY_OF[feedback.cause], describeFeedback(feedback));
}

/** Done tasks that stand on one that is leaving integration. They keep their pass, and wait to merge again. */
export function unseatDependents(board: Board, leaving: Task): Task[] {
  if (leaving.state !== "done") return [];
  const gone = new Set([leaving.is.id]);
  const done = tasksIn(board, "done");
  for (const id of gone) for (const task of done) if (task.is.depends.includes(id)) gone.add(task.is.id);
  return done.filter((task) => task !== leaving && gone.has(task.is.id)).map((task) => ({ ...task, state: "merge" }));
}
