import { parseTask, readMarkdown } from "../config/markdown.ts";
import { ask } from "../controller/socket.ts";
import { submit } from "../controller/writer.ts";
import { usageError } from "../errors.ts";
import { oneLine } from "../text.ts";
import { loadContext } from "./context.ts";
import { openProject } from "./open-project.ts";
import { say } from "./output.ts";

export async function addTasks({ files = [], message = [] }: { files?: string[]; message?: string[] }): Promise<void> {
  const { place, board, project } = await loadContext();
  const tasks = [
    ...files.map((file) => parseTask(readMarkdown(file, file), file)),
    ...message.map((text) => parseTask(text, "the text of -m")),
  ];
  if (tasks.length === 0)
    throw usageError('there is no task to add\nRun: fleet task add FILE..., or: fleet task add -m "TEXT"');
  if (!board.projects.has(project)) await openProject(place, board, project);
  const { ids } = await submit(place, { type: "add", project, tasks });
  for (const [at, id] of ids.entries()) say(`Added task ${id}: ${oneLine(tasks[at]?.title ?? "")}`);
  // A project that was opened after the start has not been given its terms and base yet.
  if (!board.projects.get(project)?.terms) await ask(place, "sync", { plan: false });
}
