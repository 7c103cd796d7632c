import { taskOf, tipOf } from "../board/board.ts";
import { changedFiles } from "../git/read.ts";
import { ownRepo } from "../git/run.ts";
import { type DiffPart, diffLines, readChange } from "../views/change.ts";
import { STALE_INTEGRATION } from "../views/tasks.ts";
import { findTask, loadContext, type ProjectOption } from "./context.ts";
import { coloured, type Style, say, sayJson } from "./output.ts";

const STYLES: Record<DiffPart, Style> = { file: "bold", hunk: "cyan", added: "green", removed: "red" };

export async function diff({
  id,
  stat,
  json,
  ...options
}: { id?: string; stat?: boolean; json?: boolean } & ProjectOption): Promise<void> {
  const { place, board, project } = await loadContext(options);
  const upstream = ownRepo(place.upstream);
  const task = id === undefined ? undefined : findTask(board, id);
  const line = board.projects.get(project)?.integration;
  const whole = line?.entries.some((entry) => taskOf(board, entry.task).state === "done") && {
    start: line.base.commit,
    ...tipOf(line),
  };
  const change = task ? (task.saved ?? task.work) : whole;
  if (!change && json) return sayJson(null);
  if (!change)
    return say(
      task
        ? `Task ${task.is.id} has no change yet. It is in ${task.state}.`
        : `${project} has no done task that has not landed.`,
    );

  const { start, commit } = change;
  const { text } = await readChange(upstream, change, [stat ? "--stat" : "--patch"]);
  if (json)
    return sayJson({
      start,
      commit,
      files: await changedFiles(upstream, start, commit),
      [stat ? "stat" : "patch"]: text,
    });
  if (!task && board.projects.get(project)?.rebuild) say(STALE_INTEGRATION, "yellow");
  const lines = diffLines(text);
  if (!coloured) return say(lines.map(([each]) => each).join("\n"));
  for (const [each, part] of lines) say(each, part && STYLES[part]);
}
