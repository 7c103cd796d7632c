import type { PastMove } from "../board/history.ts";
import type { State, Task } from "../board/types.ts";
import type { Item } from "../controller/inbox.ts";
import type { AgentStatus } from "../controller/requests.ts";
import type { Facts } from "./feed.ts";

// What the user is looking at, and the rows that follow from it.

export const PANES = ["inbox", "agents", "board", "moves"] as const;
export type Pane = (typeof PANES)[number];
export const TABS = ["story", "diff", "log"] as const;

/** A fleet command that a key stands for. */
export interface Order {
  args: string[];
  /** Asked first, for a yes. */
  confirm?: string;
  /** Asked first, for the words that end the command. */
  ask?: string;
}

/** What is being typed or confirmed, on either side of the cursor. With no order, it is the filter. */
export interface Prompt {
  before: string;
  after: string;
  order?: Order;
}

export interface View {
  project: string;
  pane: Pane;
  /** By row key, so that the selection stays on its subject as rows move. The index serves once that has gone. */
  selected: Partial<Record<Pane, { key: string; index: number }>>;
  tab: (typeof TABS)[number];
  /** The detail has the keys, and on a narrow screen all of the room. */
  open: boolean;
  /** The detail's first line. */
  scroll: number;
  /** A log stays at its end. */
  follow: boolean;
  filter: string;
  help: boolean;
  prompt?: Prompt;
  notice?: { text: string; failed?: boolean };
}

export const firstView = (project: string, pane: Pane): View => ({
  project,
  pane,
  selected: {},
  tab: "story",
  open: false,
  scroll: 0,
  follow: true,
  filter: "",
  help: false,
});

export type Agent = Omit<AgentStatus, "state"> & { state: AgentStatus["state"] | "stopped" };

/** A row with no key is a heading. */
export interface Row {
  key?: string;
  item?: Item;
  agent?: Agent;
  task?: Task;
  move?: PastMove;
  folder?: [state: State, size: number];
}
export type Rows = Record<Pane, Row[]>;

const FOLDERS: State[] = [
  "blocked",
  "draft",
  "doing",
  "verify",
  "review",
  "merge",
  "todo",
  "done",
  "landed",
  "dropped",
];
const NEWEST_FIRST: State[] = ["done", "landed", "dropped"];

const passes = (filter: string, ...texts: unknown[]) =>
  !filter || texts.join(" ").toLowerCase().includes(filter.toLowerCase());

export function boardRows({ board }: Facts, { project, filter }: View): Row[] {
  return FOLDERS.flatMap((state) => {
    const ids = [...board.folders[state]].sort(NEWEST_FIRST.includes(state) ? (a, b) => b - a : (a, b) => a - b);
    const tasks = ids
      .map((id) => board.tasks.get(id) as Task)
      .filter(({ is }) => is.project === project && passes(filter, is.id, is.title, state));
    return tasks.length > 0
      ? [{ folder: [state, tasks.length] } as Row, ...tasks.map((task) => ({ key: String(task.is.id), task }))]
      : [];
  });
}

/** With no controller, those that the log knows of. */
function agentsOf({ controller, logs }: Facts): Agent[] {
  if (controller) return controller.agents;
  return [...logs]
    .filter(([name]) => /-\d+$/.test(name))
    .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }))
    .map(([name, lines]) => ({
      name,
      role: name.replace(/-\d+$/, ""),
      display: lines.at(-1)?.display,
      state: "stopped",
    }));
}

export function rowsOf(facts: Facts, view: View, board = boardRows(facts, view)): Rows {
  const { filter } = view;
  const titleOf = (id = 0) => facts.board.tasks.get(id)?.is.title;
  return {
    inbox: facts.items
      .filter(({ title, reason }) => passes(filter, title, reason))
      .map((item) => ({ key: item.key, item })),
    agents: agentsOf(facts)
      .filter(({ name, display, state, task }) => passes(filter, name, display, state, task, titleOf(task)))
      .map((agent) => ({ key: agent.name, agent })),
    board,
    moves: facts.moves
      .toReversed()
      .filter(({ by, summary }) => passes(filter, by, summary))
      .map((move) => ({ key: move.commit, move })),
  };
}

/** The index of a pane's selected row, or -1. */
export function cursorIn(rows: Rows, { selected }: View, pane: Pane): number {
  const { key, index = 0 } = selected[pane] ?? {};
  const found = key ? rows[pane].findIndex((row) => row.key === key) : -1;
  if (found >= 0) return found;
  const next = rows[pane].findIndex((row, at) => row.key && at >= index);
  return next >= 0 ? next : rows[pane].findLastIndex((row) => row.key);
}

export const currentRow = (rows: Rows, view: View): Row => rows[view.pane][cursorIn(rows, view, view.pane)] ?? {};

/** The one task that a row is about. */
export function taskIn({ board }: Facts, { task, item, move, agent }: Row): Task | undefined {
  return task ?? board.tasks.get((item?.tasks.length === 1 ? item.tasks[0] : (move?.tasks[0] ?? agent?.task)) ?? 0);
}
