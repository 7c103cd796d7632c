import { isBuilt, overlap, taskOf, tasksIn, UNFINISHED } from "../board/board.ts";
import { docsOn } from "../board/chores.ts";
import { nextReview } from "../board/reviews.ts";
import type { Board, Task } from "../board/types.ts";
import type { Place } from "../config/place.ts";
import { ask } from "../controller/socket.ts";
import { submit } from "../controller/writer.ts";
import { usageError } from "../errors.ts";
import { findTask, loadContext, startCommand } from "./context.ts";
import { say } from "./output.ts";

function afterAccept(board: Board, task: Task): string {
  if (task.state === "review") return `has your pass, and goes on to ${nextReview(board, task)}.`;
  return task.blocked
    ? `has your pass. But ${task.blocked.reason}. For that, run again: fleet task accept ${task.is.id}`
    : "has your pass, and goes to the merge queue.";
}

export async function hintToStart(place: Place): Promise<void> {
  // A task that was brought back may have opened a closed project again.
  if (!(await ask(place, "sync", {}))) say(`The fleet is not running. To carry on, run: ${startCommand(place)}`);
}

export async function steerTasks(type: "retry" | "accept", { ids }: { ids: string[] }): Promise<void> {
  const { place, board } = await loadContext();
  for (const { is } of ids.map((id) => findTask(board, id)).sort((a, b) => a.is.id - b.is.id)) {
    await submit(place, { type, task: is.id });
    const after = type === "accept" && (await loadContext()).board;
    say(
      `Task ${is.id} ${after ? afterAccept(after, taskOf(after, is.id)) : "will be tried again, with its bounds reset."}`,
    );
  }
  await hintToStart(place);
}

/** Says what stands on tasks that were just taken out of their place, directly or not. */
export function nameDependents(board: Board, tasks: Task[], fate: string): void {
  const gone = new Set(tasks);
  const open = tasksIn(board, ...UNFINISHED, "done");
  for (const { is } of gone) {
    for (const task of open.filter((each) => each.is.depends.includes(is.id) && !gone.has(each))) {
      gone.add(task);
      say(
        `  Task ${task.is.id} depends on task ${is.id}, so it ${isBuilt(task) ? "leaves integration too, and " : ""}${fate}: ${task.is.title}`,
      );
    }
  }
}

export async function dropTasks({ ids }: { ids: string[] }): Promise<void> {
  const { place, board } = await loadContext();
  const tasks = ids.map((id) => findTask(board, id));
  for (const task of tasks) {
    await submit(place, { type: "drop", task: task.is.id });
    say(
      `Dropped task ${task.is.id}${isBuilt(task) ? ", and integration will be rebuilt without it" : ""}: ${task.is.title}`,
    );
  }
  nameDependents(board, tasks, "cannot land until you edit its `depends` or drop it");
  for (const task of tasks.filter(isBuilt)) {
    const docs = docsOn(board, task.is.id);
    if (docs && !tasks.includes(docs))
      say(`  The docs of task ${docs.is.id} describe task ${task.is.id}, until a running fleet has corrected them.`);
    const entries = board.projects.get(task.is.project)?.integration?.entries ?? [];
    const later = entries
      .slice(entries.findIndex((entry) => entry.task === task.is.id) + 1)
      .map((entry) => taskOf(board, entry.task));
    for (const { is } of later.filter(
      (other) => isBuilt(other) && !tasks.includes(other) && overlap(other.work?.files, task.work?.files),
    )) {
      say(
        `  Task ${is.id} changed the same files as task ${task.is.id}, and goes back if it conflicts without it: ${is.title}`,
      );
    }
  }
  say(`To undo it: fleet task retry ${tasks.map((task) => task.is.id).join(" ")}`);
}

export async function reopenTask({ id, feedback }: { id: string; feedback: string[] }): Promise<void> {
  const { place, board } = await loadContext();
  const [task, request] = [findTask(board, id), feedback.join(" ").trim()];
  if (!request) throw usageError(`the feedback is empty\nSay what to change: fleet task reopen ${task.is.id} "..."`);
  await submit(place, { type: "reopen", task: task.is.id, request });
  say(`Task ${task.is.id} goes back to a developer, with your feedback.`);
  nameDependents(board, [task], "waits for it");
  await hintToStart(place);
}

export async function reply({ id, words }: { id: string; words: string[] }): Promise<number> {
  const context = await loadContext();
  const [{ is, blocked }, text] = [findTask(context.board, id), words.join(" ").trim()];
  if (!text) throw usageError(`the reply is empty\nRun: fleet reply ${is.id} "..."`);
  const send = () => submit(context.place, { type: "reply", task: is.id, text }).then(() => is.id);
  if (blocked && (is.kind === "ask" || is.kind === "analysis"))
    return (await import("./ask.ts")).converse({ ...context, project: is.project }, {}, send);
  await send();
  say(
    `Task ${is.id} ${blocked?.need === "approval" ? `goes back to its developer with your reply, which is no approval. That is: fleet task accept ${is.id}` : "goes on, with your reply."}`,
  );
  await hintToStart(context.place);
  return 0;
}
