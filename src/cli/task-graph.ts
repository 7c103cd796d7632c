import { makesChange } from "../board/board.ts";
import { graphAsMermaid, graphAsText } from "../views/graph.ts";
import { loadContext, type ProjectOption, tasksOf } from "./context.ts";
import { say, sayJson } from "./output.ts";

export async function graph({
  json,
  mermaid,
  ...options
}: { json?: boolean; mermaid?: boolean } & ProjectOption): Promise<void> {
  const context = await loadContext(options);
  const all = tasksOf(context);
  const live = all.filter(({ is, state }) => makesChange(is.kind) && state !== "dropped");
  const needed = new Set(live.flatMap(({ is }) => [is.id, ...is.depends]));
  const tasks = all.filter(({ is }) => needed.has(is.id));
  if (json) return sayJson(tasks.map(({ is: { id, title, depends }, state }) => ({ id, title, state, depends })));
  say(mermaid ? graphAsMermaid(tasks) : graphAsText(tasks) || `${context.project} has no tasks to build yet.`);
}
