import { oneLine } from "../text.ts";
import { refuseUnless, tasksIn, UNFINISHED } from "./board.ts";
import type { NewTask, PlannedTask } from "./moves.ts";
import { type Board, type Definition, NO_TRIES, type Task } from "./types.ts";

const PLAN_LIMIT = 200;

/** Tasks are never removed and ids have no gaps. */
const nextId = (board: Board) => board.tasks.size + 1;

function findCycle(tasks: Definition[]): number[] | undefined {
  const open = new Map(tasks.map((task) => [task.id, task.depends]));
  for (let size = 0; size !== open.size; ) {
    size = open.size;
    for (const [id, depends] of open) if (!depends.some((other) => open.has(other))) open.delete(id);
  }
  // Every task that is left depends on another that is left, so any walk among them comes round.
  const walk: number[] = [];
  for (let [id] = open.keys(); id !== undefined; id = open.get(id)?.find((other) => open.has(other))) {
    if (walk.includes(id)) return [...walk.slice(walk.indexOf(id)), id];
    walk.push(id);
  }
  return undefined;
}

export function define(
  id: number,
  project: string,
  kind: Definition["kind"],
  { title, text, depends, checks, branch }: NewTask,
): Definition {
  return {
    id,
    project,
    kind,
    title: oneLine(title),
    depends: [...new Set(depends)],
    checks,
    ...(branch && { branch }),
    text,
  };
}

/** Refuses new or edited tasks unless all of them can be finished. */
export function requireSound(board: Board, definitions: Definition[]): void {
  const all = new Map(
    [...tasksIn(board, ...UNFINISHED, "done").map((task) => task.is), ...definitions].map((is) => [is.id, is]),
  );
  const name = (id: number) => `task ${id} ("${all.get(id)?.title}")`;
  for (const { id, depends, project } of definitions) {
    for (const other of depends.filter((other) => board.tasks.get(other)?.state !== "landed")) {
      const problem = `${name(id)} depends on task ${other}, which`;
      refuseUnless(all.has(other), `${problem} ${board.tasks.has(other) ? "was dropped" : "does not exist"}`);
      refuseUnless(all.get(other)?.project === project, `${problem} is in another project and has not landed`);
    }
  }
  const cycle = findCycle([...all.values()]);
  refuseUnless(!cycle, `dependency cycle: ${cycle?.map(name).join(" needs ")}`);
}

/** Gives the tasks the next ids. */
export function createTasks(board: Board, project: string, kind: Definition["kind"], wanted: NewTask[]): Task[] {
  const definitions = wanted.map((task, at) => define(nextId(board) + at, project, kind, task));
  requireSound(board, definitions);
  return definitions.map((is) => ({ is, state: "todo", round: 1, tries: NO_TRIES, writers: [] }));
}

/** Turns the keys that a plan's tasks know each other by into the ids that they will get. */
export function resolveKeys(board: Board, planned: PlannedTask[]): NewTask[] {
  refuseUnless(planned.length <= PLAN_LIMIT, `the plan has ${planned.length} tasks, and the limit is ${PLAN_LIMIT}`);
  const ids = new Map<string, number>();
  for (const { key } of planned) {
    refuseUnless(!ids.has(key), `two tasks have the key "${key}"`);
    ids.set(key, nextId(board) + ids.size);
  }
  return planned.map((task) => ({
    ...task,
    depends: task.depends.map((key) => {
      const id = ids.get(key) ?? board.tasks.get(Number(key.replace(/^#/, "")))?.is.id;
      refuseUnless(id, `"${task.key}" depends on "${key}", which is no key in the plan and no id on the board`);
      return id;
    }),
  }));
}
