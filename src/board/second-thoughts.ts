import { isBuilt, projectOf, refuseUnless, taskOf } from "./board.ts";
import { examOfTask, failures, keptFiles } from "./checks.ts";
import { withWork, withWriters } from "./claims.ts";
import type { MoveOf } from "./moves.ts";
import { define, requireSound } from "./new-tasks.ts";
import { restart } from "./queue.ts";
import { sendBack, unseatDependents } from "./returns.ts";
import { type Board, type Changes, NO_TRIES, type Task, USER } from "./types.ts";

// The user's moves on a single task.

function openTask(board: Board, id: number): Task {
  const task = taskOf(board, id);
  refuseUnless(
    task.state !== "landed" && task.state !== "dropped",
    `task ${id} ${task.state === "landed" ? "has landed" : "was dropped"}`,
  );
  return task;
}

function buildTask(board: Board, id: number): Task {
  const task = openTask(board, id);
  refuseUnless(task.is.kind === "build", `task ${id} is a plan. To change that, edit the brief`);
  return task;
}

/** Takes a task out of its place: out of integration, the merge queue or an agent's hands. */
function withdraw(board: Board, summary: string, before: Task, changed: Task): Changes {
  const { id } = before.is;
  const project = projectOf(board, before.is.project);
  const after = { ...changed, blocked: undefined, awaits: undefined, away: before.away || isBuilt(before) };
  if (isBuilt(before)) return { summary, tasks: [after, ...unseatDependents(board, [id])], ...restart(project) };
  if (project.candidate?.entries.some((entry) => entry.task === id)) {
    return { summary, tasks: [after], projects: [{ ...project, candidate: undefined }], unlock: [project.name] };
  }
  return { summary, tasks: [after], unlock: [id] };
}

/** Its work is not on the board yet, and would be lost (invariant 10). */
function requireNotBuilding(task: Task): void {
  refuseUnless(
    task.state !== "doing",
    `a developer is working on task ${task.is.id}. Wait for it, or run \`fleet stop\` first`,
  );
}

function returnToDeveloper(board: Board, task: Task, why: string): Task {
  return {
    ...sendBack(board, task, { cause: "user", notes: [why], failed: [] }),
    evidence: undefined,
    verdict: undefined,
  };
}

/** A landed task merges again, which finds out whether the base still has its change. */
function bringBack(board: Board, task: Task, summary: string): Changes {
  refuseUnless(task.is.kind === "build" || task.state === "dropped", `task ${task.is.id} is a finished plan`);
  requireSound(board, [task.is]);
  const state = task.resume ?? (task.verdict?.verdict === "pass" ? "merge" : "verify");
  const unseated = unseatDependents(board, [task.is.id]);
  refuseUnless(
    unseated.every(({ is }) => is.project === task.is.project),
    `another project has built on task ${task.is.id}`,
  );
  const back = { ...task, state, resume: undefined, tries: NO_TRIES, archived: undefined };
  return {
    summary,
    tasks: [back, ...unseated],
    ...restart({ ...projectOf(board, task.is.project), closed: undefined }),
  };
}

export function retry(board: Board, { task: id }: MoveOf<"retry">): Changes {
  const task = taskOf(board, id);
  if (task.state === "dropped" || task.state === "landed") return bringBack(board, task, `bring back ${id}`);
  refuseUnless(task.blocked, `task ${id} is not blocked: it is in ${task.state}`);
  return {
    summary: `retry ${id}`,
    tasks: [{ ...task, state: task.blocked.resume, blocked: undefined, tries: NO_TRIES }],
  };
}

export function drop(board: Board, { task: id }: MoveOf<"drop">): Changes {
  const task = openTask(board, id);
  refuseUnless(task.state !== "done" || isBuilt(task), `task ${id} is a finished plan. Drop the tasks that it made`);
  const resume =
    task.blocked?.resume ?? (task.state === "done" ? "merge" : task.state === "doing" ? "todo" : task.state);
  return withdraw(board, `drop ${id}`, task, { ...task, state: "dropped", resume });
}

export function reopen(board: Board, { task: id, request }: MoveOf<"reopen">): Changes {
  const summary = `reopen ${id}: ${request}`;
  const ask = (task: Task) =>
    returnToDeveloper(board, { ...task, requests: [...(task.requests ?? []), request] }, "the user asked for a change");
  if (taskOf(board, id).state === "landed") {
    const back = bringBack(board, taskOf(board, id), summary);
    return { ...back, tasks: back.tasks?.map((task) => (task.is.id === id ? ask(task) : task)) };
  }
  const task = buildTask(board, id);
  requireNotBuilding(task);
  return withdraw(board, summary, task, ask(task));
}

export function edit(board: Board, { task: id, to, started }: MoveOf<"edit">): Changes {
  const task = buildTask(board, id);
  requireNotBuilding(task);
  const edited = { ...task, is: define(id, task.is.project, task.is.kind, to) };
  requireSound(board, [edited.is]);
  if (!started && !task.work && !task.saved && task.state !== "blocked")
    return { summary: `edit ${id}`, tasks: [edited] };
  return withdraw(board, `edit ${id}`, task, {
    ...returnToDeveloper(board, edited, "the user edited the task"),
    state: "draft",
  });
}

export function go(board: Board, { task: id }: MoveOf<"go">): Changes {
  const task = taskOf(board, id);
  refuseUnless(task.state === "draft", `task ${id} is not a draft: it is in ${task.state}`);
  return { summary: `go ${id}`, tasks: [{ ...task, state: "todo" }] };
}

/** The user's pass stands in for a reviewer's, and never for the checks. */
export function accept(board: Board, { task: id }: MoveOf<"accept">): Changes {
  const task = buildTask(board, id);
  const { work, evidence } = task;
  requireNotBuilding(task);
  refuseUnless(task.state !== "merge" && task.state !== "done", `task ${id} has a pass already`);
  refuseUnless(work && evidence?.commit === work.commit, `task ${id} has no verified change to accept`);
  refuseUnless(!task.saved || task.saved.tree === work.tree, `task ${id} has newer work, which is not verified`);
  const [failed] = failures(evidence, examOfTask(board, projectOf(board, task.is.project), task).excused);
  refuseUnless(!failed, `task ${id} fails \`${failed?.command}\`, and a pass is no stand-in for a check`);
  const verdict = { commit: work.commit, verdict: "pass" as const, findings: [], by: "user", minds: [USER] };
  return withdraw(board, `accept ${id}`, task, { ...task, state: "merge", verdict, saved: undefined });
}

export function submit(board: Board, { task: id, change, replaces }: MoveOf<"submit">): Changes {
  const task = buildTask(board, id);
  requireNotBuilding(task);
  refuseUnless((task.saved ?? task.work)?.commit === replaces, `task ${id} has changed meanwhile`);
  const work = { ...change, files: keptFiles(change.files), red: [], summary: "The user's own fix." };
  const fixed = withWork(withWriters({ ...task, tries: NO_TRIES, lastFailure: undefined }, [USER]), work);
  return withdraw(board, `submit ${id}`, task, fixed);
}
