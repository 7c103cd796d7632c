import { type PastMove, readHistory } from "../board/history.ts";
import type { Task } from "../board/types.ts";
import type { LogLine } from "../controller/activity-log.ts";
import { describeItem } from "../controller/inbox.ts";
import { Pump } from "../controller/pump.ts";
import { messageOf } from "../errors.ts";
import type { Repo } from "../git/run.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { indent } from "../text.ts";
import { agentLabel } from "../views/agents.ts";
import { type DiffPart, diffLines, readChange } from "../views/change.ts";
import { clock } from "../views/format.ts";
import { standingOf, storyOf } from "../views/story.ts";
import { type Line, type Tone, wrap } from "./cells.ts";
import { type Scene, showsLog } from "./keys.ts";
import { currentRow, type Row, TABS, taskIn } from "./view.ts";

export interface Detail {
  title: Line;
  lines: Line[];
  following: boolean;
}

const CHARACTER_LIMIT = 300_000;
const DIFF_TONES: Record<DiffPart, Tone> = { file: "bold", hunk: "accent", added: "good", removed: "bad" };
const CUT: Line = [["The rest is too long to show here: see `fleet task show` and `fleet diff`.", "warn"]];

function wrapAll(lines: Line[], width: number, hang?: number): Line[] {
  const wrapped: Line[] = [];
  let room = CHARACTER_LIMIT;
  for (const line of lines) {
    const kept = line.map(([text, tone]): Line[number] => [text.slice(0, room), tone]);
    wrapped.push(...wrap(kept, width, hang));
    room -= line.reduce((sum, [text]) => sum + text.length, 1);
    if (room <= 0) return [...wrapped, ...wrap(CUT, width)];
  }
  return wrapped;
}

const plain = (text: string, tone?: Tone) => text.split("\n").map((line): Line => [[line, tone]]);

function logTone(text: string): Tone {
  if (text.startsWith("$ ")) return "accent";
  if (/^(Edit|Write|add|update|delete) /.test(text)) return "warn";
  return /^(IDLE:|starting: |claim |Read |Grep |Glob )/.test(text) ? "dim" : "plain";
}

/** What the detail pane shows. Whatever is slow to read is read in the background, and only while it is wanted. */
export class Details {
  private readonly pump = new Pump(() => this.load(), console.error);
  private wanted: { task: Task; tab: "story" | "diff" } | undefined;
  private loaded: { task: Task; tab: string; history: PastMove[]; diff: Line[] } | undefined;
  /** The lines last made, and all that they were made from. */
  private made: { from: unknown[]; lines: Line[] } = { from: [], lines: [] };
  private wrapped = { width: 0, lines: new WeakMap<LogLine, Line[]>() };

  constructor(
    private readonly upstream: Repo,
    private readonly ledger: Ledger,
    private readonly onLoad: () => void,
  ) {}

  of(scene: Pick<Scene, "facts" | "view" | "rows">, width: number, height: number): Detail {
    const { facts, view, rows } = scene;
    const row = currentRow(rows, view);
    const task = taskIn(facts, row);
    const tabs = TABS.flatMap((tab): Line => [["  "], tab === view.tab ? [`[${tab}]`, "focus"] : [tab, "dim"]]);
    const title: Line = row.agent
      ? [[agentLabel(row.agent), "bold"]]
      : task
        ? [[`Task ${task.is.id}`, "bold"], ...tabs]
        : [["Detail", "bold"]];
    if (row.agent || (task && showsLog(scene))) {
      // A log that is held still keeps the lines that it had.
      const from = [row.key, width, view.follow && {}];
      return {
        title,
        following: view.follow,
        lines: this.once(from, () => this.log(scene, row, task, width, view.follow ? 2 * height : Infinity)),
      };
    }
    const lines = task
      ? this.task(scene, row, task, width)
      : wrapAll(plain(row.item ? describeItem(row.item) : (row.move?.summary ?? "")), width);
    return { title, lines, following: false };
  }

  private once(from: unknown[], make: () => Line[]): Line[] {
    if (from.length !== this.made.from.length || from.some((each, at) => each !== this.made.from[at]))
      this.made = { from, lines: make() };
    return this.made.lines;
  }

  private log(
    { facts: { logs } }: Pick<Scene, "facts">,
    { agent }: Row,
    task: Task | undefined,
    width: number,
    most: number,
  ): Line[] {
    const entries = agent
      ? (logs.get(agent.name) ?? [])
      : [...logs.values()]
          .flatMap((lines) => lines.filter(({ tasks }) => tasks.includes(task?.is.id ?? 0)))
          .sort((a, b) => a.at - b.at);
    if (entries.length === 0)
      return plain(`Nothing recent. For all of it, run: fleet logs ${agent?.name ?? task?.is.id}`, "dim");
    if (this.wrapped.width !== width) this.wrapped = { width, lines: new WeakMap() };
    return entries.slice(-most).flatMap((entry) => {
      const lead = `${clock(entry.at)} ${agent ? "" : `${entry.by} `}`;
      const lines =
        this.wrapped.lines.get(entry) ??
        entry.text
          .trimEnd()
          .split("\n")
          .flatMap((text, at) =>
            wrap(
              [
                [at ? " ".repeat(9) : lead, "dim"],
                [text, logTone(entry.text)],
              ],
              width,
              9,
            ),
          );
      if (agent) this.wrapped.lines.set(entry, lines);
      return lines;
    });
  }

  private task({ facts, view }: Pick<Scene, "facts" | "view">, { item }: Row, task: Task, width: number): Line[] {
    const tab = view.tab === "diff" ? "diff" : "story";
    if (this.wanted?.task !== task || this.wanted.tab !== tab) {
      this.wanted = { task, tab };
      this.pump.wake();
    }
    // What was read for the same task a moment ago is better than a blank.
    const loaded = this.loaded?.task.is.id === task.is.id && this.loaded.tab === tab ? this.loaded : undefined;
    const lock = facts.board.locks.get(task.is.id);
    return this.once([task, tab, width, loaded, lock, item?.key, facts.spend], () => {
      if (tab === "diff") return wrapAll(loaded?.diff ?? plain("Reading it.", "dim"), width, 4);
      const runs = this.ledger.runsOf(task.is.id);
      const sections = storyOf(facts.board, task, runs, loaded?.history ?? []);
      const story = sections.flatMap(([title, body]): Line[] => [
        [],
        [[title, title === "Blocked" ? "bad" : "accent"]],
        ...plain(indent(body.slice(0, CHARACTER_LIMIT / 3))),
      ]);
      const need = item && !task.blocked ? [[], ...plain(describeItem(item), "warn").slice(1)] : [];
      return wrapAll(
        [[[task.is.title, "bold"]], [[standingOf(facts.board, task, runs), "dim"]], ...need, ...story],
        width,
      );
    });
  }

  private async load(): Promise<void> {
    if (!this.wanted) return;
    const { task, tab } = this.wanted;
    const history = tab === "story" ? await readHistory(this.upstream, { task: task.is.id }).catch(() => []) : [];
    this.loaded = {
      task,
      tab,
      history,
      diff: tab === "diff" ? await this.diff(task).catch((error) => plain(messageOf(error), "bad")) : [],
    };
    this.onLoad();
  }

  private async diff({ saved, work }: Task): Promise<Line[]> {
    const change = saved ?? work;
    if (!change) return plain("It has no change yet.", "dim");
    const { text } = await readChange(this.upstream, change, ["--patch"], CHARACTER_LIMIT * 4);
    return diffLines(text).map(([line, part]) => [[line, part && DIFF_TONES[part]]]);
  }
}
