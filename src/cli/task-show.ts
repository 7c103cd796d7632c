import { readHistory } from "../board/history.ts";
import { ownRepo } from "../git/run.ts";
import { Ledger } from "../ledger/ledger.ts";
import { indent } from "../text.ts";
import { standingOf, storyOf } from "../views/story.ts";
import { findTask, loadContext } from "./context.ts";
import { say, sayJson } from "./output.ts";

export async function showTask({ id, json }: { id: string; json?: boolean }): Promise<void> {
  const { place, board } = await loadContext();
  const task = findTask(board, id);
  const { is, ...progress } = task;
  const [runs, history] = [
    new Ledger(place).runsOf(is.id),
    await readHistory(ownRepo(place.upstream), { task: is.id }),
  ];
  if (json) return sayJson({ ...is, ...progress, runs, history });
  say(`Task ${is.id}: ${is.title}`, "bold");
  say(standingOf(board, task, runs));
  for (const [title, body] of storyOf(board, task, runs, history)) {
    say(`\n${title}`, "bold");
    say(indent(body));
  }
  if (task.work || task.saved) say(`\nFor its change, run: fleet diff ${is.id}`, "dim");
}
