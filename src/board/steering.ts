import { isDeepStrictEqual } from "node:util";
import { count, fingerprint } from "../text.ts";
import { projectOf, refuseUnless, taskOf, tasksIn } from "./board.ts";
import type { MoveOf } from "./moves.ts";
import { createTasks } from "./new-tasks.ts";
import { restart } from "./queue.ts";
import { unseatDependents } from "./returns.ts";
import { type Board, type Changes, NO_TRIES, type Task } from "./types.ts";

// The moves that say what is wanted: the user's own, and those that the controller reads from the user's files.

export function open(board: Board, { project: name, base }: MoveOf<"open">): Changes {
  return { summary: `open ${name} on ${base}`, projects: [{ suspects: [], ...board.projects.get(name), name, base }] };
}

export function add(board: Board, move: MoveOf<"add">): Changes {
  const tasks = createTasks(board, projectOf(board, move.project).name, "build", move.tasks);
  return { summary: `add ${count(tasks.length, "task")}`, tasks };
}

/** Saving a brief with other spacing is no reason to pay for another plan. */
export const briefPrint = (text: string) => fingerprint(text.normalize().split(/\s+/));

export function brief(board: Board, move: MoveOf<"brief">): Changes {
  const project = projectOf(board, move.project);
  const wanted = { title: `Plan ${project.name}`, text: move.brief, depends: [], checks: [] };
  const outdated = tasksIn(board, "todo", "blocked").filter(
    ({ is }) => is.kind === "plan" && is.project === project.name,
  );
  return {
    summary: `take the brief of ${project.name}`,
    projects: [{ ...project, planned: briefPrint(move.brief) }],
    tasks: [
      ...outdated.map((task): Task => ({ ...task, state: "dropped", blocked: undefined })),
      ...createTasks(board, project.name, "plan", [wanted]),
    ],
  };
}

export function terms(board: Board, move: MoveOf<"terms">): Changes {
  const before = projectOf(board, move.project);
  const project = { ...before, terms: move.terms };
  const same = before.terms?.rig === move.terms.rig && isDeepStrictEqual(before.terms.checks, move.terms.checks);
  return { summary: `set the terms of ${project.name}`, ...(same ? { projects: [project] } : restart(project)) };
}

export function rebase(board: Board, { project: name, base, landed }: MoveOf<"rebase">): Changes {
  const project = projectOf(board, name);
  const mine = tasksIn(board, "done").filter((task) => task.is.project === name);
  const ids = new Set(landed);
  const built = mine.filter((task) => ids.has(task.is.id));
  const plans = built.length > 0 ? mine.filter((task) => task.is.kind === "plan") : [];
  const landing = built.length > 0 ? `land ${built.map((task) => task.is.id).join(", ")}; ` : "";
  return {
    summary: `${landing}${project.base} is at ${base.commit.slice(0, 8)}`,
    tasks: [...built, ...plans].map((task) => ({ ...task, state: "landed" })),
    ...restart(project, base),
  };
}

export function retry(board: Board, move: MoveOf<"retry">): Changes {
  const task = taskOf(board, move.task);
  refuseUnless(task.blocked, `task ${move.task} is not blocked: it is in ${task.state}`);
  return {
    summary: `retry ${move.task}`,
    tasks: [{ ...task, state: task.blocked.resume, blocked: undefined, tries: NO_TRIES }],
  };
}

/** What else must change when the user takes a task out of its place. */
function withdraw(board: Board, task: Task, after: Task): Omit<Changes, "summary"> {
  const { id, kind } = task.is;
  refuseUnless(task.state !== "landed" && task.state !== "dropped", `task ${id} has already been ${task.state}`);
  const project = projectOf(board, task.is.project);
  if (task.state === "done" && kind === "build") {
    return { tasks: [after, ...unseatDependents(board, task)], ...restart(project) };
  }
  if (project.candidate?.entries.some((entry) => entry.task === id)) {
    return { tasks: [after], projects: [{ ...project, candidate: undefined }], unlock: [project.name] };
  }
  return { tasks: [after], unlock: [id] };
}

export function drop(board: Board, move: MoveOf<"drop">): Changes {
  const task = taskOf(board, move.task);
  return { summary: `drop ${move.task}`, ...withdraw(board, task, { ...task, state: "dropped", blocked: undefined }) };
}
