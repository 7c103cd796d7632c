import { tasksIn, UNFINISHED } from "../board/board.ts";
import { submit } from "../controller/writer.ts";
import { findTask, loadContext } from "./context.ts";
import { say } from "./output.ts";

export async function retryTasks({ ids }: { ids: string[] }): Promise<void> {
  const { place, board } = await loadContext();
  for (const { is } of ids.map((id) => findTask(board, id))) {
    await submit(place, { type: "retry", task: is.id });
    say(`Task ${is.id} will be tried again, with its bounds reset.`);
  }
}

export async function dropTasks({ ids }: { ids: string[] }): Promise<void> {
  const { place, board } = await loadContext();
  const tasks = ids.map((id) => findTask(board, id));
  for (const { is } of tasks) {
    await submit(place, { type: "drop", task: is.id });
    say(`Dropped task ${is.id}: ${is.title}`);
    const dependents = tasksIn(board, ...UNFINISHED, "done").filter(
      (task) => task.is.depends.includes(is.id) && !tasks.includes(task),
    );
    for (const task of dependents) say(`  Task ${task.is.id} depends on it, so it cannot land: ${task.is.title}`);
  }
}
