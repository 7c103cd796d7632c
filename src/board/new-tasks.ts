import { oneLine } from "../text.ts";
import { refuseUnless } from "./board.ts";
import type { NewTask, PlannedTask } from "./moves.ts";
import { type Board, type Definition, NO_TRIES, type Task } from "./types.ts";

export const PLAN_LIMIT = 200;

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

/** Gives the tasks the next ids. All of them are sound together, or none is taken. */
export function createTasks(board: Board, project: string, kind: Definition["kind"], wanted: NewTask[]): Task[] {
  const first = nextId(board);
  const definitions = wanted.map(({ title, text, depends, checks }, at) => ({
    id: first + at,
    project,
    kind,
    title: oneLine(title),
    depends: [...new Set(depends)],
    checks,
    text,
  }));
  const name = (id: number) => `task ${id} ("${definitions[id - first]?.title}")`;
  for (const { id, depends } of definitions) {
    for (const other of depends.filter((other) => !definitions[other - first])) {
      const known = board.tasks.get(other);
      const problem = `${name(id)} depends on task ${other}, which`;
      refuseUnless(known, `${problem} does not exist`);
      refuseUnless(known.state !== "dropped", `${problem} was dropped`);
      refuseUnless(known.is.project === project || known.state === "landed", `${problem} is in another open project`);
    }
  }
  const cycle = findCycle(definitions);
  refuseUnless(!cycle, `dependency cycle: ${cycle?.map(name).join(" needs ")}`);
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
