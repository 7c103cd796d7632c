import type { State, Task } from "../board/types.ts";
import { titleOf } from "../controller/inbox.ts";
import type { AgentStatus } from "../controller/requests.ts";
import { oneLine } from "../text.ts";
import { agentLabel, describeAgent, type Mood, moodOf } from "../views/agents.ts";
import { clock, dollars, duration, widthOf } from "../views/format.ts";
import { remarkOn } from "../views/tasks.ts";
import { clip, type Line, lengthOf, spread, type Tone } from "./cells.ts";
import type { Facts } from "./feed.ts";
import type { Agent, Row, View } from "./view.ts";

// How one row of a list reads. A state always has a word or a sign as well as a colour.

const MOODS: Record<Mood | "stopped", [sign: string, tone: Tone]> = {
  working: ["●", "good"],
  idle: ["○", "dim"],
  starting: ["◌", "accent"],
  stopped: ["○", "dim"],
  limited: ["◐", "warn"],
  stalled: ["▲", "warn"],
  failed: ["✗", "bad"],
};

const FOLDER_TONES: Partial<Record<State, Tone>> = {
  blocked: "bad",
  draft: "warn",
  todo: "bold",
  done: "good",
  landed: "dim",
  dropped: "dim",
};

function agentLine(facts: Facts, agent: Agent, peers: Row[], width: number, now: number): Line {
  const widest = (cell: (each: Agent) => string) => Math.max(...peers.map((row) => widthOf(cell(row.agent as Agent))));
  const modelOf = ({ model = "" }: Agent) => (width < 100 ? model.replace(/^(claude|gpt)-/, "") : model);
  const mood = agent.state === "stopped" ? "stopped" : moodOf(agent as AgentStatus);
  const [sign, tone] = MOODS[mood];
  const state = mood === "stopped" ? "stopped" : describeAgent(facts.board, agent as AgentStatus, now);
  const last = facts.logs.get(agent.name)?.at(-1);
  const active = agent.state === "working" && last?.tasks[0] === agent.task && last ? oneLine(last.text) : "";
  const usd = facts.spend.agents.get(agent.name);
  const names: Line = [
    [`${sign} `, tone],
    ...clip(
      [[agentLabel(agent), mood === "working" ? "bold" : "plain"]],
      Math.min(widest(agentLabel), Math.floor(width / 3)) + 2,
    ),
    ...clip([[modelOf(agent), "dim"]], Math.min(widest(modelOf), 24) + 2),
  ];
  const right: Line = [
    [mood === "idle" && agent.nextLook ? duration(agent.nextLook - now) : "", "dim"],
    [facts.spend.agents.size > 0 ? (usd === undefined ? "" : dollars(usd)).padStart(8) : ""],
  ];
  const room = width - lengthOf(names) - lengthOf(right);
  const doing: Line = [
    [active && room < 70 ? state.replace(/^working on (task )?/, "") : state, mood === "working" ? "plain" : tone],
  ];
  const middle: Line = active ? [...clip(doing, Math.min(Math.ceil(room / 2), 56)), [`  ${active}`, "dim"]] : doing;
  return spread([...names, ...middle], right, width);
}

function taskLine({ board }: Facts, task: Task, width: number): Line {
  const { is, round, blocked } = task;
  const remark = oneLine(remarkOn(board, task, false));
  const rounds = round > 1 ? `round ${round}` : "";
  const title: Line = [[`${String(is.id).padStart(String(board.tasks.size).length + 1)} `, "dim"], [is.title]];
  const room = Math.max(Math.floor(width / 3), width - lengthOf(title) - rounds.length - 4);
  const note: Line = [[remark, blocked ? "bad" : "dim"]];
  const right: Line = [...clip(note, Math.min(room, lengthOf(note))), [rounds && remark && "  "], [rounds, "warn"]];
  return spread(title, right, width);
}

const moveTone = (summary: string): Tone =>
  /^(merge|land) /.test(summary) ? "good" : /^(return|block|escalate|split) /.test(summary) ? "warn" : "plain";

export function lineFor(
  { facts, view }: { facts: Facts; view: View },
  { item, agent, task, move, folder }: Row,
  peers: Row[],
  width: number,
  now: number,
): Line {
  if (agent) return agentLine(facts, agent, peers, width, now);
  if (task) return taskLine(facts, task, width);
  if (item)
    return [
      ["▲ ", "warn"],
      [oneLine(titleOf(item, view.project), 80), "bold"],
      [`  ${oneLine(item.reason)}`, "warn"],
    ];
  if (move)
    return [
      [`${clock(move.at)} `, "dim"],
      [`${move.by.padEnd(11)} `, "dim"],
      [move.summary, moveTone(move.summary)],
    ];
  const [state = "todo", size] = folder ?? [];
  return [
    [state.toUpperCase(), FOLDER_TONES[state] ?? "accent"],
    [` ${size}`, "dim"],
  ];
}
