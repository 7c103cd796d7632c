import { remarkOn, taskTable } from "../views/tasks.ts";
import { loadContext, type ProjectOption, tasksOf } from "./context.ts";
import { say, sayJson } from "./output.ts";

export async function listTasks({ json, ...options }: { json?: boolean } & ProjectOption): Promise<void> {
  const context = await loadContext(options);
  const tasks = tasksOf(context);
  if (json) {
    return sayJson(
      tasks.map((task) => {
        const { text: _, ...definition } = task.is;
        return { ...definition, state: task.state, round: task.round, remark: remarkOn(context.board, task) };
      }),
    );
  }
  say(
    tasks.length > 0
      ? taskTable(context.board, tasks)
      : `${context.project} has no tasks yet. Add one with: fleet task add -m "TEXT"`,
  );
}
