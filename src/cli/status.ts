import { isBuilt, tasksIn, UNFINISHED } from "../board/board.ts";
import type { Task } from "../board/types.ts";
import { readRefusedHosts } from "../controller/network.ts";
import type { AgentStatus } from "../controller/requests.ts";
import { ask } from "../controller/socket.ts";
import { Ledger } from "../ledger/ledger.ts";
import { readSite } from "../runtime/site.ts";
import { count, oneLine } from "../text.ts";
import { type Context, loadContext, type ProjectOption, startCommand, tasksOf } from "./context.ts";
import { countByState, describeCounts, projectWarnings, taskTable } from "./describe.ts";
import { readInbox } from "./inbox.ts";
import { dollars, say, sayJson, table } from "./output.ts";

const SHOWN = 20;

/** The unfinished tasks, and whatever the user could do something about. */
export function troubleLines({ place, board, project }: Context, unfinished: Task[]): string[] {
  const blocked = unfinished.filter((task) => task.state === "blocked");
  const shown = [...blocked, ...unfinished.filter((task) => task.state !== "blocked")].slice(0, SHOWN);
  return [
    shown.length > 0 && taskTable(board, shown, "  "),
    unfinished.length > SHOWN && `  and ${unfinished.length - SHOWN} more: fleet task list`,
    ...projectWarnings(board.projects.get(project)),
    ...readRefusedHosts(place).map((host) => `An agent was refused ${host}. To allow it, run: fleet allow ${host}`),
  ].filter((line) => line !== false);
}

function agentRow({ board }: Context, { name, display, leaving, state, task, detail = "" }: AgentStatus): string[] {
  const doing = task ? `task ${task}: ${board.tasks.get(task)?.is.title ?? ""}` : detail;
  return [
    display ? `${oneLine(display)} (${name})` : name,
    oneLine(state === "idle" ? `IDLE: ${doing}` : `${state} ${state === "working" ? "on " : ""}${doing}`, 160) +
      (leaving && task ? ", and then leaves" : ""),
  ];
}

export async function status({ json, ...options }: { json?: boolean } & ProjectOption): Promise<void> {
  const context = await loadContext(options);
  const { place, board, project } = context;
  const running = await ask(place, "agents", {});
  const [tasks, agents] = [tasksOf(context), running?.agents ?? []];
  const usd = new Ledger(place).spent("project =", project);
  if (json) {
    return sayJson({
      project,
      upstream: place.upstream,
      controller: running ? { pid: running.pid } : null,
      spend: { usd },
      tasks: tasks.map(({ is: { id, title, kind }, state }) => ({ id, title, kind, state })),
      agents,
    });
  }

  const base = board.projects.get(project)?.base;
  say(`${project}${base ? ` on ${base}` : ""}: ${running ? "running" : "stopped"}, ${dollars(usd)} spent`, "bold");
  if (!running && readSite(place)?.occupied)
    say(
      "The controller ended without stopping its agents. `fleet start` or `fleet stop` collects their work.",
      "yellow",
    );
  if (agents.length > 0)
    say(
      table(
        agents.map((agent) => agentRow(context, agent)),
        "  ",
      ),
    );
  say(`Tasks: ${describeCounts(countByState(tasks))}`, "bold");
  const unfinished = tasks.filter((task) => UNFINISHED.includes(task.state));
  for (const line of troubleLines(context, unfinished)) say(line);
  const needs = (await readInbox(context)).length;
  if (needs > 0) say(`${needs === 1 ? "1 thing needs" : `${needs} things need`} you: fleet inbox`, "yellow");
  const elsewhere = tasksIn(board, ...UNFINISHED, "done").filter(
    (task) => task.is.project !== project && (task.state !== "done" || isBuilt(task)),
  );
  if (elsewhere.length > 0) say(`Other projects have ${count(elsewhere.length, "open task")}: fleet projects`);
  const built = tasks.filter(isBuilt).length;
  if (built > 0) say(`${count(built, "task")} built. To merge what is done, run: fleet close`);
  if (!running && unfinished.some((task) => !["blocked", "draft"].includes(task.state)))
    say(`To set the agents to work, run: ${startCommand(place)}`);
}
