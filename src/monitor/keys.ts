import type { Board, Task } from "../board/types.ts";
import { count, oneLine } from "../text.ts";
import type { Facts } from "./feed.ts";
import { type } from "./prompt.ts";
import { currentRow, cursorIn, type Order, PANES, type Rows, TABS, taskIn, type View } from "./view.ts";

// The one table of keys. It feeds the handlers, the footer, `?`, and the docs through a test. Pure functions.

export interface Scene {
  facts: Facts;
  view: View;
  rows: Rows;
  /** The detail's height, and how far it can scroll. */
  page: number;
  /** The detail is on the screen even when it is not open. */
  beside?: boolean;
  end: number;
}

export type Effect = { view?: Partial<View>; order?: Order; quit?: true };

export interface Key {
  /** As they are typed, or by blessed's names. */
  names: string[];
  label: string;
  does: string;
  /** Its word in the footer. */
  hint?: string;
  /** Undefined when it does not apply to what is selected. */
  press(scene: Scene, name: string): Effect | undefined;
}

const TOP: Partial<View> = { scroll: 0, follow: true };

function scroll({ view, end }: Scene, by: number, log: boolean): Effect {
  const from = log && view.follow ? end : Math.min(view.scroll, end);
  const to = Math.max(0, Math.min(end, from + by));
  return { view: { scroll: to, follow: !log || to >= end } };
}

export const showsLog = ({ view, rows }: Pick<Scene, "view" | "rows">) =>
  Boolean(currentRow(rows, view).agent) || view.tab === "log";

function move(scene: Scene, by: number): Effect {
  const { view, rows } = scene;
  if (view.open) return scroll(scene, by, showsLog(scene));
  const list = rows[view.pane];
  const stops = list.flatMap((row, at) => (row.key ? at : []));
  const index =
    stops[Math.max(0, Math.min(stops.length - 1, stops.indexOf(cursorIn(rows, view, view.pane)) + by))] ?? 0;
  // Home also lets go of the selection, which then stays at the top as the list changes.
  return {
    view: {
      ...TOP,
      selected: { ...view.selected, [view.pane]: by === -Infinity ? undefined : { key: list[index]?.key, index } },
    },
  };
}

const next = <T>(all: readonly T[], now: T, by: number) => all.at((all.indexOf(now) + by) % all.length) as T;

const onTask = (order: (task: Task, id: string, board: Board) => Order | false | undefined) => (scene: Scene) => {
  const task = taskIn(scene.facts, currentRow(scene.rows, scene.view));
  const made = task && order(task, String(task.is.id), scene.facts.board);
  return made ? { order: made } : undefined;
};

const named = ({ is }: Task) => `task ${is.id}, ${oneLine(is.title, 40)}`;

/** For the drafts that are one item of the inbox, or else as `single` says. */
function onDrafts(verb: string, args: string[], single: Key["press"]): Key["press"] {
  return (scene, name) => {
    const { need, tasks = [], title } = currentRow(scene.rows, scene.view).item ?? {};
    if (need !== "draft" || tasks.length < 2) return single(scene, name);
    return { order: { args: [...args, ...tasks.map(String)], confirm: `${verb} ${title}?` } };
  };
}

/** Elsewhere `g` goes to the top, and a reflex must not start spending. */
const go = onDrafts(
  "Start",
  ["go"],
  onTask(
    (task, id) =>
      task.state === "draft" && {
        args: ["go", id],
        confirm: task.environment ? `Apply the environment of task ${id}?` : `Start ${named(task)}?`,
      },
  ),
);

const drop = onDrafts(
  "Drop",
  ["task", "drop"],
  onTask((task, id, board) => {
    if (task.state === "dropped" || task.state === "landed") return undefined;
    return {
      args: ["task", "drop", id],
      // Worked out only if it is asked, and not each time that the footer tries this key.
      get confirm() {
        const needed = [...board.tasks.values()].filter(
          ({ is, state }) => is.depends.includes(task.is.id) && state !== "dropped",
        ).length;
        return `Drop ${named(task)}?${task.work || task.saved ? " It has work." : ""}${needed > 0 ? ` It holds up ${count(needed, "task")}.` : ""}`;
      },
    };
  }),
);

/** By steps, since the count on the screen may be behind the keys. */
function scale({ facts, rows, view }: Scene, name: string): Effect | undefined {
  const { role } = currentRow(rows, view).agent ?? {};
  if (!role || !facts.controller) return undefined;
  const alone = facts.controller.agents.filter((agent) => agent.role === role && !agent.leaving).length <= 1;
  if (name === "-" && alone)
    return { order: { args: ["scale", `${role}=0`], confirm: `Leave no agent of the role ${role}?` } };
  return { order: { args: ["scale", `${role}=${name === "-" ? "-" : "+"}1`] } };
}

export const KEYS: Key[] = [
  {
    names: ["up", "k", "down", "j"],
    label: "↑ ↓ k j",
    does: "Move, or scroll the open detail",
    press: (scene, name) => move(scene, name === "up" || name === "k" ? -1 : 1),
  },
  {
    names: ["home", "end"],
    label: "Home End",
    does: "Go to the first or last",
    press: (scene, name) => move(scene, name === "home" ? -Infinity : Infinity),
  },
  {
    names: ["pageup", "pagedown"],
    label: "PgUp PgDn",
    does: "Move by a page",
    press: (scene, name) => move(scene, (name === "pageup" ? -1 : 1) * Math.max(1, scene.page - 1)),
  },
  {
    names: ["tab", "S-tab"],
    label: "Tab",
    does: "Go to the next pane, or with Shift the one before",
    hint: "pane",
    press({ view, rows }, name) {
      const panes = PANES.filter((pane) => rows[pane].length > 0 || pane === view.pane);
      return { view: { ...TOP, open: false, tab: "story", pane: next(panes, view.pane, name === "tab" ? 1 : -1) } };
    },
  },
  {
    names: ["enter"],
    label: "Enter",
    does: "Open the detail",
    hint: "open",
    press: ({ view, rows }) => (view.open || !currentRow(rows, view).key ? undefined : { view: { open: true } }),
  },
  {
    names: ["escape"],
    label: "Esc",
    does: "Close the detail, or clear the filter",
    hint: "back",
    press: ({ view }) => (view.open ? { view: { open: false } } : view.filter ? { view: { filter: "" } } : undefined),
  },
  {
    names: ["left", "h", "right", "l"],
    label: "← → h l",
    does: "Show a task's story, diff or log",
    hint: "diff",
    press({ facts, rows, view, beside }, name) {
      const row = currentRow(rows, view);
      const tab = next(TABS, view.tab, name === "left" || name === "h" ? -1 : 1);
      return !row.agent && taskIn(facts, row) ? { view: { ...TOP, tab, open: view.open || !beside } } : undefined;
    },
  },
  {
    names: ["f"],
    label: "f",
    does: "Follow a log, or hold it still",
    hint: "follow",
    press: (scene) => (showsLog(scene) ? { view: { follow: !scene.view.follow, scroll: scene.end } } : undefined),
  },
  { names: ["g"], label: "g", does: "Start a draft, after a yes", hint: "go", press: go },
  {
    names: ["r"],
    label: "r",
    does: "Reply to a blocked task",
    hint: "reply",
    press: onTask(({ blocked }, id) => blocked && { args: ["reply", id, "--"], ask: `Reply to task ${id}` }),
  },
  {
    names: ["t"],
    label: "t",
    does: "Retry a blocked task, or bring back a dropped one",
    hint: "retry",
    press: onTask(
      ({ state, blocked }, id) =>
        (state === "dropped" || (blocked && blocked.need !== "approval")) && { args: ["task", "retry", id] },
    ),
  },
  {
    names: ["A"],
    label: "A",
    does: "Accept a blocked change, after a yes",
    hint: "accept",
    press: onTask(
      (task, id) =>
        task.blocked && task.evidence && { args: ["task", "accept", id], confirm: `Accept ${named(task)}?` },
    ),
  },
  {
    names: ["d"],
    label: "d",
    does: "Drop a task, after a yes",
    hint: "drop",
    press: drop,
  },
  {
    names: ["+", "=", "-"],
    label: "+ -",
    does: "Give the agent's role one more, or one fewer",
    hint: "scale",
    press: scale,
  },
  {
    names: ["s"],
    label: "s",
    does: "Stop the agent, after a yes. Its work is saved",
    hint: "stop",
    press({ facts, rows, view }) {
      const { name } = currentRow(rows, view).agent ?? {};
      return name && facts.controller ? { order: { args: ["stop", name], confirm: `Stop ${name} now?` } } : undefined;
    },
  },
  {
    names: ["a"],
    label: "a",
    does: "Add a task",
    hint: "add",
    press: ({ view }) => ({ order: { args: ["task", "add", `--project=${view.project}`, "-m"], ask: "New task" } }),
  },
  {
    names: ["/"],
    label: "/",
    does: "Filter every list",
    hint: "filter",
    press: ({ view }) => ({ view: { open: false, prompt: { before: view.filter, after: "" } } }),
  },
  {
    names: ["p"],
    label: "p",
    does: "Show the next project",
    hint: "project",
    press: ({ facts, view }) =>
      facts.board.projects.size > 1
        ? { view: { ...TOP, project: next([...facts.board.projects.keys()], view.project, 1) } }
        : undefined,
  },
  { names: ["?"], label: "?", does: "Show these keys", press: () => ({ view: { ...TOP, help: true } }) },
  { names: ["q"], label: "q", does: "Quit. The fleet keeps running", press: () => ({ quit: true }) },
];

/** An order in the result is ready to be run. */
export function press(scene: Scene, name: string): Effect {
  const { prompt, help } = scene.view;
  if (name === "C-c") return prompt ? type(prompt, "escape") : { quit: true };
  if (prompt) return type(prompt, name);
  if (help) {
    const by = ["down", "j"].includes(name) ? 1 : ["up", "k"].includes(name) ? -1 : 0;
    return {
      view: by
        ? { scroll: Math.max(0, Math.min(KEYS.length - scene.page, scene.view.scroll + by)) }
        : { ...TOP, help: false },
    };
  }
  const key = KEYS.find(({ names }) => names.includes(name));
  const effect = key?.press(scene, name);
  if (!effect)
    return {
      view: { notice: key?.label === name ? { text: `${name} does not apply to what is selected.` } : undefined },
    };
  const { order } = effect;
  return order?.confirm || order?.ask
    ? { view: { notice: undefined, prompt: { before: "", after: "", order } } }
    : { ...effect, view: { notice: undefined, ...effect.view } };
}
