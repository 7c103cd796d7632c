import { count } from "../text.ts";
import { holds, overlap, projectNameOf, projectOf, settledLine, taskOf, tasksIn, UNFINISHED } from "./board.ts";
import { describeMinds, independent, setupFailure } from "./checks.ts";
import type { Agent } from "./moves.ts";
import { type Board, type RoleName, type State, type Subject, type Task, USER } from "./types.ts";

const FOLDER: Record<RoleName, State> = { planner: "todo", developer: "todo", verifier: "verify", reviewer: "review" };

/** The role that a task in this folder waits for. */
function roleFor(task: Task): RoleName | undefined {
  if (task.state === "todo") return task.is.kind === "plan" ? "planner" : "developer";
  return task.state === "verify" ? "verifier" : task.state === "review" ? "reviewer" : undefined;
}

export function awaited(board: Board, { awaits = [], is }: Task): number[] {
  return awaits.filter(
    (id) => UNFINISHED.includes(taskOf(board, id).state) && !taskOf(board, id).is.depends.includes(is.id),
  );
}

export function unmetDependencies(board: Board, task: Task): number[] {
  const unmet = task.is.depends.filter((id) => !["done", "landed"].includes(taskOf(board, id).state));
  return [...new Set([...unmet, ...awaited(board, task)])];
}

/** Why nobody may claim this task yet. */
function obstacle(board: Board, task: Task): string | undefined {
  const role = roleFor(task);
  const unmet = unmetDependencies(board, task);
  if (unmet.length > 0) return `${unmet.length > 1 ? "tasks" : "task"} ${unmet.join(", ")}`;
  if (role === "reviewer") return undefined;
  const line = settledLine(projectOf(board, task.is.project));
  if (!line) return "the base to be checked";
  if (role === "verifier" && !holds(line, task.work?.start)) return "its replay onto integration";
  if (role !== "developer") return undefined;

  const others = (...states: State[]) =>
    tasksIn(board, ...states).filter((other) => other !== task && other.is.project === task.is.project);
  if (task.contested) {
    const rival = others("doing", "verify", "review", "merge").find(
      (other) =>
        other.contested && overlap(other.contested, task.contested) && unmetDependencies(board, other).length === 0,
    );
    if (rival) return `task ${rival.is.id}, which is fixing a conflict in the same files`;
  }
  // A scaffold task can cure a broken setup. A wrong setup line would fail every task, so only one may find out.
  const begun = (other: Task) => other.is.kind === "build" && (other.state === "doing" || other.writers.length > 0);
  if (setupFailure(line.evidence) && !begun(task)) {
    const first = others(...UNFINISHED).find(begun);
    if (first) return `task ${first.is.id}: setup fails on integration, so one task runs at a time`;
  }
  return undefined;
}

/** Why this agent may not take a task that others might. */
function mismatch(board: Board, task: Task, { role, mind }: Agent): string | undefined {
  const family = task.writers.find((writer) => writer.family !== USER.family)?.family;
  if (role === "developer" && family && !task.writers.some((writer) => writer.family === mind?.family)) {
    return `a developer of the family that began it (${family})`;
  }
  const by = projectOf(board, task.is.project).terms?.independence ?? "family";
  if (role === "reviewer" && !independent(mind ? [mind] : [], task.writers, by)) {
    return `a reviewer of another ${by} than ${describeMinds(task.writers)}`;
  }
  return undefined;
}

/** For each waiting task, the length of the longest chain of tasks that wait for it. */
function chainLengths(waiting: Task[]): Map<number, number> {
  const lengths = new Map<number, number>();
  const byId = new Map(waiting.map((task) => [task.is.id, task]));
  // Dependencies mostly have lower ids, so from the highest id down each task is raised about once.
  const open = [...waiting];
  for (let task = open.pop(); task; task = open.pop()) {
    const length = (lengths.get(task.is.id) ?? 0) + 1;
    for (const id of task.is.depends) {
      const dependency = byId.get(id);
      if (!dependency || (lengths.get(id) ?? 0) >= length) continue;
      lengths.set(id, length);
      if (id > task.is.id) open.push(dependency);
    }
  }
  return lengths;
}

/** Lower goes first: the project with the fewest agents of this role at work, then the one that has waited longest. */
function turnsOf(board: Board, role: RoleName): Map<string, number> {
  const served = board.served.get(role) ?? [];
  const turns = new Map([...board.projects.keys()].map((name) => [name, served.indexOf(name)]));
  for (const lock of [...board.locks.values()].filter((each) => each.role === role)) {
    const name = projectNameOf(board, lock.subject);
    turns.set(name, (turns.get(name) ?? 0) + turns.size + 1);
  }
  return turns;
}

/** What this agent should claim now. Projects take turns. Within one: returned work, then the longest chain of dependents. */
export function nextFor(board: Board, agent: Agent): { subject: Subject } | { idle: string } {
  if (agent.role === "verifier") {
    const project = [...board.projects.values()].find(({ name, candidate }) => candidate && !board.locks.has(name));
    if (project) return { subject: project.name };
  }
  const waiting = tasksIn(board, FOLDER[agent.role]).filter(
    (task) => roleFor(task) === agent.role && !board.locks.has(task.is.id),
  );
  const chains = chainLengths(waiting);
  const returned = (task: Task) => Number(task.round > 1 || task.saved !== undefined);
  const chain = (task: Task) => chains.get(task.is.id) ?? 0;
  const why = (task: Task) => obstacle(board, task) ?? mismatch(board, task, agent);
  const turns = turnsOf(board, agent.role);
  const turn = (task: Task) => turns.get(task.is.project) ?? 0;
  const ready = waiting
    .toSorted((a, b) => turn(a) - turn(b) || returned(b) - returned(a) || chain(b) - chain(a))
    .find((task) => !why(task));
  if (ready) return { subject: ready.is.id };

  const [first] = waiting;
  if (!first) return { idle: `no task for a ${agent.role}` };
  const more = waiting.length > 1 ? `; ${count(waiting.length - 1, "more task")} waiting` : "";
  return { idle: `task ${first.is.id} waits for ${why(first)}${more}` };
}
