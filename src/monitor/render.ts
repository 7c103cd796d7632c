import type { AgentStatus } from "../controller/requests.ts";
import { byUrgency } from "../views/agents.ts";
import { clip, type Line, lengthOf } from "./cells.ts";
import type { Detail } from "./detail.ts";
import { footer, header } from "./header.ts";
import { KEYS, type Scene } from "./keys.ts";
import { lineFor } from "./lists.ts";
import { cursorIn, type Pane } from "./view.ts";

// The screen, as a pure function of what is known and what is being looked at.

export interface Size {
  width: number;
  height: number;
}

const SMALLEST: Size = { width: 40, height: 12 };
export const isTooSmall = ({ width, height }: Size) => width < SMALLEST.width || height < SMALLEST.height;
/** From here on the detail is beside the lists, and panes have room for boxes. */
const isWide = ({ width, height }: Size) => width >= 110 && height >= 24;

const TITLES: Record<Pane, string> = { inbox: "Needs you", agents: "Agents", board: "Board", moves: "Moves" };
const EMPTY: Record<Pane, string> = {
  inbox: "",
  agents: "None has run yet. To start them, run: fleet start",
  board: "No tasks yet. Write the brief, or press a to add one.",
  moves: "None yet.",
};

/** The room inside a frame. */
const inside = ({ width, height }: Size, boxed: boolean): Size =>
  boxed ? { width: width - 4, height: height - 2 } : { width: width - 2, height: height - 1 };

function frame(title: Line, note: string, body: Line[], size: Size, boxed: boolean, focused: boolean): Line[] {
  const tone = focused ? "accent" : "dim";
  const { width, height } = inside(size, boxed);
  const [left, right] = boxed ? ["╭─ ", "─╮"] : focused ? ["━━ ", "━━"] : ["── ", "──"];
  const tail = note ? ` ${note} ` : "";
  const room = size.width - left.length - right.length - lengthOf([[tail]]) - 1;
  const shown = clip(title, Math.max(0, Math.min(room, lengthOf(title))));
  const rule = (focused && !boxed ? "━" : "─").repeat(Math.max(0, room - lengthOf(shown)));
  const rows = Array.from({ length: height }, (_, at): Line => {
    const content = clip(body[at] ?? [], width);
    return boxed ? [["│ ", tone], ...content, [" │", tone]] : [[" "], ...content, [" "]];
  });
  const top: Line = [[left, tone], ...shown, [` ${rule}`, tone], [tail, "dim"], [right, tone]];
  return [top, ...rows, ...(boxed ? [[[`╰${"─".repeat(size.width - 2)}╯`, tone]] as Line] : [])];
}

function list(scene: Scene, pane: Pane, size: Size, boxed: boolean, now: number): Line[] {
  if (size.height === 0) return [];
  const { rows, view } = scene;
  const { width, height } = inside(size, boxed);
  const [all, cursor, mine] = [rows[pane], cursorIn(rows, view, pane), view.pane === pane];
  const first = mine ? Math.max(0, Math.min(cursor - Math.floor(height / 2), all.length - height)) : 0;
  const crowded = !mine && pane === "agents" && all.length > height;
  const ordered = crowded ? all.toSorted((a, b) => byUrgency(a.agent as AgentStatus, b.agent as AgentStatus)) : all;
  const body = ordered.slice(first, first + height).map((row, at): Line => {
    const line = clip(lineFor(scene, row, all, width, now), width);
    return mine && first + at === cursor ? line.map(([text]) => [text, view.open ? "focus" : "selected"]) : line;
  });
  const keyed = all.filter((row) => row.key);
  const note =
    all.length <= height
      ? ""
      : mine
        ? `${keyed.indexOf(all[cursor] ?? {}) + 1} of ${keyed.length}`
        : pane === "moves"
          ? ""
          : `${keyed.length} in all`;
  const title: Line = [[TITLES[pane], mine ? "focus" : pane === "inbox" ? "warn" : "bold"]];
  return frame(
    title,
    note,
    body.length > 0 ? body : [[[view.filter ? "Nothing matches." : EMPTY[pane], "dim"]]],
    size,
    boxed,
    mine && !view.open,
  );
}

/** Where each pane goes. The board gets what the others leave. */
export function layoutOf({ rows, view }: Pick<Scene, "rows" | "view">, screen: Size, headerLines: number) {
  const boxed = isWide(screen);
  const [edge, room] = [boxed ? 2 : 1, screen.height - headerLines - 1];
  const sized = (pane: Pane, share: number) =>
    Math.min(Math.max(1, rows[pane].length), Math.max(1, Math.floor(room * share) - edge)) + edge;
  const agents = sized("agents", view.pane === "agents" && !boxed ? 0.45 : 0.36);
  const inbox = rows.inbox.length > 0 ? sized("inbox", view.pane === "inbox" ? 0.3 : 0.2) : 0;
  const wanted = Math.max(edge + 1, Math.floor(room * (view.pane === "moves" ? 0.3 : 0.2)));
  const moves = Math.min(wanted, Math.max(edge + 1, room - agents - inbox - edge - 2));
  const left = boxed ? Math.floor(screen.width * 0.44) : screen.width;
  const detail = boxed ? { width: screen.width - left, height: room - agents } : { width: screen.width, height: room };
  return {
    boxed,
    left,
    heights: { agents, inbox, moves, board: Math.max(edge + 1, room - agents - inbox - moves) },
    detail,
    page: inside(detail, boxed),
    room,
  };
}

function help(size: Size, boxed: boolean, first: number): Line[] {
  const lines = KEYS.map(({ label, does }): Line => [[label.padEnd(11), "focus"], [does]]);
  return frame(
    [["Keys", "focus"]],
    lines.length > size.height - 1 ? "↑ ↓ for more" : "any key closes this",
    lines.slice(first),
    size,
    boxed,
    true,
  );
}

export function render(scene: Scene, detail: Detail, screen: Size, now: number): Line[] {
  const { width } = screen;
  if (isTooSmall(screen)) return [[["Too small. q quits."]], [[`It needs ${SMALLEST.width}×${SMALLEST.height}.`]]];
  const { view, end, page } = scene;
  const top = header(scene, width, now);
  const { boxed, left, heights, detail: size, room } = layoutOf(scene, screen, top.length);
  const pane = (name: Pane, across = left) => list(scene, name, { width: across, height: heights[name] }, boxed, now);
  const details = () => {
    const first = detail.following ? end : Math.min(view.scroll, end);
    const place = end > 0 ? `${Math.round((100 * first) / end)}%` : "";
    return frame(
      detail.title,
      detail.following ? "following" : place,
      detail.lines.slice(first, first + page),
      size,
      boxed,
      view.open,
    );
  };
  const beside = (right: Line[]) =>
    [...pane("inbox"), ...pane("board"), ...pane("moves")].map((line, at) => [...line, ...(right[at] ?? [])]);
  const body = view.help
    ? help({ width, height: room }, boxed && room >= KEYS.length + 2, view.scroll)
    : boxed
      ? [...pane("agents", width), ...beside(details())]
      : view.open
        ? details()
        : [...pane("inbox"), ...pane("agents"), ...pane("board"), ...pane("moves")];
  const bottom = footer(scene, width);
  return [...top, ...body.slice(0, room + 1 - bottom.length), ...bottom];
}
