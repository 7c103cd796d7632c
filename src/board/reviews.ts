import { projectOf } from "./board.ts";
import { touches } from "./paths.ts";
import { block } from "./returns.ts";
import type { Board, Task, Verdict } from "./types.ts";

// Whose word a change needs before it may merge.

const reviewRoles = (board: Board, { is }: Task) =>
  (projectOf(board, is.project).terms?.roles ?? []).filter(({ takes }) => takes === "review");

/** The roles that have yet to pass the task's commit, in the order in which they get it. */
export function missingReviews(board: Board, task: Task): string[] {
  return reviewRoles(board, task)
    .filter(({ name }) => !task.passes?.some((pass) => pass.role === name))
    .filter(({ when }) => when.length === 0 || touches(task, when))
    .map(({ name }) => name);
}

/** When the role that it waited for has left the team, the first of the others has the last word. */
export const nextReview = (board: Board, task: Task): string | undefined =>
  missingReviews(board, task)[0] ?? reviewRoles(board, task)[0]?.name;

export const verdictsOn = ({ passes = [], verdict }: Task): Verdict[] => (verdict ? [...passes, verdict] : passes);

export const needsApproval = ({ work, verdict }: Task) => work?.guarded !== undefined && verdict?.by !== "user";

/** Where a task with all of its passes goes (invariant 5). */
export function toMerge(task: Task): Task {
  if (!needsApproval(task)) return { ...task, state: "merge" };
  return block(task, `it changes ${task.work?.guarded?.join(", ")}, which only you can approve`, "merge", "approval");
}
