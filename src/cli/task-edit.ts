import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { makesChange, padId, taskOf } from "../board/board.ts";
import { parseTask, readMarkdown, taskSource } from "../config/markdown.ts";
import { submit } from "../controller/writer.ts";
import { FleetError, usageError } from "../errors.ts";
import { readIfPresent, writeWhole } from "../files.ts";
import { findTask, loadContext } from "./context.ts";
import { say } from "./output.ts";
import { requireBuilders } from "./task-add.ts";
import { nameDependents } from "./task-steer.ts";

function runEditor(path: string): void {
  const editor = process.env.VISUAL || process.env.EDITOR || (process.stdin.isTTY && "vi");
  if (!editor)
    throw usageError(
      "there is no terminal to edit in, and EDITOR is not set\nRun it in a terminal, or set EDITOR to a command that edits a file.",
    );
  // The variable is a shell line of the user's own, such as `code --wait`. The path stays an argument.
  const { status } = spawnSync("sh", ["-c", `${editor} "$@"`, "sh", path], { stdio: "inherit" });
  if (status !== 0) throw new FleetError(`the editor (${editor}) failed, so the task was not changed`);
}

export async function editTask({ id }: { id: string }): Promise<void> {
  const { place, board } = await loadContext();
  const task = findTask(board, id);
  const { is, state } = task;
  if (state === "landed" || state === "dropped" || !makesChange(is.kind)) {
    throw usageError(
      `task ${is.id} ${makesChange(is.kind) ? `has been ${state}` : `is of the kind ${is.kind}`}, so it cannot be edited\n${task.environment ? `Write your own in .fleet/config.yaml, then run: fleet task drop ${is.id}` : "Add another with: fleet task add"}`,
    );
  }
  // An edit that is refused stays here, and the next one goes on from it.
  const path = join(place.state, "edits", `${padId(is.id)}.md`);
  const source = taskSource(is);
  if (readIfPresent(path) === undefined) writeWhole(path, source);
  else say("Continuing your last edit, which was not applied.");
  try {
    runEditor(path);
    const to = parseTask(readMarkdown(path, path), path);
    if (isDeepStrictEqual(to, parseTask(source, path))) say(`Task ${is.id} is unchanged.`);
    else {
      await requireBuilders(place, [to]);
      await submit(place, { type: "edit", task: is.id, to });
      const draft = taskOf((await loadContext()).board, is.id).state === "draft";
      say(
        draft && (state !== "draft" || task.work)
          ? `Task ${is.id} is a draft again. Its work is kept, and its evidence and pass are void.`
          : `Edited task ${is.id}.`,
      );
      if (draft) nameDependents(board, [task], "waits for it");
      if (draft) say(`To start it, run: fleet go ${is.id}`);
    }
  } catch (error) {
    const untouched = readIfPresent(path) === source;
    if (untouched) rmSync(path);
    if (untouched || !(error instanceof FleetError)) throw error;
    throw new FleetError(
      `${error.message}\nYour text is kept. To go on with it, run: fleet task edit ${is.id}`,
      error.exitCode,
    );
  }
  rmSync(path);
}
