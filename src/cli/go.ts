import { unmetDependencies } from "../board/ready.ts";
import { submit } from "../controller/writer.ts";
import { usageError } from "../errors.ts";
import { findTasks, loadContext, type ProjectOption, tasksOf } from "./context.ts";
import { say } from "./output.ts";
import { hintToStart } from "./task-steer.ts";

export async function go({
  ids = [],
  all,
  ...options
}: { ids?: string[]; all?: boolean } & ProjectOption): Promise<void> {
  const context = await loadContext(options);
  const { place, board } = context;
  if (ids.length === 0 && !all)
    throw usageError("name the drafts to start, or give --all\nTo see them, run: fleet inbox");
  const drafts = tasksOf(context).filter(({ state }) => state === "draft");
  const named = findTasks(board, ids);
  const tasks = [...new Set([...named, ...drafts.filter(({ environment }) => all && !environment)])].sort(
    (a, b) => a.is.id - b.is.id,
  );
  const started = tasks.find(({ state }) => state !== "draft");
  const meant = started?.filed?.filter((id) => board.folders.draft.has(id)) ?? [];
  if (meant.length > 0)
    throw usageError(
      `task ${started?.is.id} is not a draft, but it filed some\nTo start those, run: fleet go ${meant.join(" ")}`,
    );
  if (started)
    throw usageError(
      `task ${started.is.id} is not a draft: it is in ${started.state}\nNothing was changed. To see the drafts, run: fleet inbox`,
    );

  for (const task of tasks.filter(({ environment }) => environment))
    await (await import("./environment.ts")).approveEnvironment(place, board, task);
  const builds = tasks.filter(({ environment }) => !environment);
  if (builds.length > 0) await submit(place, { type: "go", tasks: builds.map(({ is }) => is.id) });
  const left = new Set(drafts.filter((task) => !tasks.includes(task)).map(({ is }) => is.id));
  for (const task of builds) {
    const behind = unmetDependencies(board, task).filter((id) => left.has(id));
    say(
      `Task ${task.is.id} is ready for a developer${behind.length > 0 ? `, after the draft ${behind.join(", ")}` : ""}: ${task.is.title}`,
    );
  }
  for (const { is } of drafts.filter(({ is, environment }) => environment && left.has(is.id)))
    say(`Nothing is built until you decide on the environment, task ${is.id}: fleet inbox`, "yellow");
  if (tasks.length === 0) return say("There is no draft to start.");
  await hintToStart(place);
}
