import { isDeepStrictEqual } from "node:util";
import { count, fingerprint } from "../text.ts";
import { isBuilt, projectOf, refuseUnless, taskOf, tasksIn, UNFINISHED } from "./board.ts";
import type { MoveOf } from "./moves.ts";
import { createTasks } from "./new-tasks.ts";
import { restart, withLanding } from "./queue.ts";
import type { Board, Changes, Project, Task } from "./types.ts";

// The moves that shape a project: the user's own, and those that the controller reads from their files and branches.

export function open(board: Board, { project: name, base }: MoveOf<"open">): Changes {
  const project = { suspects: [], ...board.projects.get(name), name, base, closed: undefined };
  return { summary: `open ${name} on ${base}`, projects: [project] };
}

export function add(board: Board, move: MoveOf<"add">): Changes {
  const project = projectOf(board, move.project);
  const tasks = createTasks(board, project.name, "build", move.tasks);
  return { summary: `add ${count(tasks.length, "task")}`, tasks, projects: [{ ...project, closed: undefined }] };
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
    projects: [{ ...project, planned: briefPrint(move.brief), closed: undefined }],
    tasks: [
      ...outdated.map((task): Task => ({ ...task, state: "dropped", resume: "todo", blocked: undefined })),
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

/** The landings that a return to this commit undoes. */
export function landingsSince({ landings = [] }: Project, base: string | undefined): NonNullable<Project["landings"]> {
  const at = landings.findIndex((landing) => landing.base === base);
  return at < 0 ? [] : landings.slice(at);
}

export function rebase(board: Board, { project: name, base, landed, undoneTo }: MoveOf<"rebase">): Changes {
  const project = projectOf(board, name);
  const at = `${project.base} is at ${base.commit.slice(0, 8)}`;
  const undone = landingsSince(project, undoneTo);
  if (undone.length > 0) {
    const tasks = [...new Set(undone.flatMap((landing) => landing.tasks))].filter(
      (id) => taskOf(board, id).state === "landed",
    );
    const restoring = [...tasks, ...(project.restoring ?? [])];
    return {
      summary: `${at}, which undoes the landing of ${tasks.join(", ")}`,
      tasks: tasks.map((id) => ({ ...taskOf(board, id), state: "done", archived: undefined })),
      ...restart(
        { ...project, restoring, landings: project.landings?.slice(0, -undone.length), closed: undefined },
        base,
      ),
    };
  }
  const mine = tasksIn(board, "done").filter((task) => task.is.project === name);
  const wanted = new Set(landed);
  const ids = [...wanted].filter((id) => mine.includes(taskOf(board, id)));
  if (ids.length === 0) return { summary: at, ...restart(project, base) };
  const cured = project.cured
    ?.map((cure) => ({ ...cure, by: cure.by.filter((id) => !wanted.has(id)) }))
    .filter(({ by }) => by.length > 0);
  return {
    summary: `land ${ids.join(", ")}; ${at}`,
    tasks: mine
      .filter(({ is }) => wanted.has(is.id) || is.kind === "plan")
      .map((task) => ({ ...task, state: "landed" })),
    ...restart({ ...withLanding(project, ids), cured }, base),
  };
}

/** A project is finished when it has had tasks, and each has landed or been dropped. */
export function isFinished(board: Board, { name, closed }: Project): boolean {
  const mine = (task: Task) => task.is.project === name;
  const live = tasksIn(board, ...UNFINISHED, "done").filter(
    (task) => mine(task) && (task.state !== "done" || isBuilt(task)),
  );
  return !closed && live.length === 0 && [...board.tasks.values()].some(mine);
}

export function archive(board: Board, move: MoveOf<"archive">): Changes {
  const project = projectOf(board, move.project);
  refuseUnless(isFinished(board, project), `${project.name} is not finished`);
  const tasks = [...board.tasks.values()].filter((task) => task.is.project === project.name && !task.archived);
  return {
    summary: `archive ${project.name}`,
    projects: [{ ...project, closed: true }],
    tasks: tasks.map((task) => ({ ...task, state: task.state === "done" ? "landed" : task.state, archived: true })),
  };
}
