import { tasksIn, UNFINISHED } from "../board/board.ts";
import { ask } from "../controller/socket.ts";
import { EXIT, usageError } from "../errors.ts";
import { count } from "../text.ts";
import { loadContext, type ProjectOption, startCommand } from "./context.ts";
import { itemsAsJson, readInbox, sayItem } from "./inbox.ts";
import { say, sayJson, slowly } from "./output.ts";

const LONGEST_S = 7 * 86_400;

export async function wait({
  timeout,
  json,
  ...options
}: { timeout?: number; json?: boolean } & ProjectOption): Promise<number> {
  if (timeout !== undefined && !(timeout > 0 && timeout <= LONGEST_S))
    throw usageError(
      "--timeout takes a number of seconds above 0, up to a week\nFor example: fleet wait --timeout 600",
    );
  const { place } = await loadContext(options);
  const signal = timeout ? AbortSignal.timeout(Math.ceil(timeout * 1000)) : undefined;
  const waiting = ask(place, "wait", { inbox: true }, undefined, signal).catch((error) =>
    signal?.aborted ? undefined : Promise.reject(error),
  );
  const waited = await (process.stderr.isTTY
    ? slowly("Waiting until the fleet is idle, or the inbox changes.", waiting)
    : waiting);
  const reason = waited?.ended ?? (signal?.aborted ? "timeout" : "stopped");

  const context = await loadContext(options);
  const [items, unfinished] = [await readInbox(context), tasksIn(context.board, ...UNFINISHED).length];
  if (json) sayJson({ reason, unfinished, inbox: itemsAsJson(items) });
  else {
    const headline = {
      idle: "The fleet is idle",
      inbox: "The inbox has changed",
      timeout: "The time is up, and the fleet is still at work",
      stopped: "The fleet is not running",
    };
    say(`${headline[reason]}, with ${count(unfinished, "task")} unfinished.`, "bold");
    for (const item of items) sayItem(item);
    if (reason === "stopped" && unfinished > 0) say(`To carry on, run: ${startCommand(place)}`);
  }
  if (reason === "timeout") return EXIT.failed;
  return items.length > 0 || (unfinished > 0 && reason !== "inbox") ? EXIT.needsUser : 0;
}
