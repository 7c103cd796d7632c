import { join } from "node:path";
import { tasksIn, UNFINISHED } from "../board/board.ts";
import { boardItems, type Item } from "../controller/inbox.ts";
import { ask } from "../controller/socket.ts";
import { EXIT, usageError } from "../errors.ts";
import { readIfPresent, writeWhole } from "../files.ts";
import { count, fingerprint } from "../text.ts";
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
  let context = await loadContext(options);
  const { place } = context;
  const signal = timeout ? AbortSignal.timeout(Math.ceil(timeout * 1000)) : undefined;
  const orTimeout = <T>(work: Promise<T>) =>
    work.catch((error) => (signal?.aborted ? undefined : Promise.reject(error)));
  // What came between two waits is a change too.
  const path = join(place.state, "waited");
  const told = readIfPresent(path)?.split("\n") ?? [];
  const markOf = ({ key, reason, tasks: [id = 0] }: Item) =>
    fingerprint(key, reason, context.board.tasks.get(id)?.replies);
  const news = (await orTimeout(readInbox(context, signal)))?.some((item) => !told.includes(markOf(item)));
  const waiting = orTimeout(ask(place, "wait", { inbox: news ? "changed" : "same" }, undefined, signal));
  const waited = await (process.stderr.isTTY
    ? slowly("Waiting until the fleet is idle, or the inbox changes.", waiting)
    : waiting);
  const reason = waited?.ended ?? (signal?.aborted ? "timeout" : "stopped");

  context = await loadContext(options);
  const items = await readInbox(context, AbortSignal.timeout(1_000)).catch(() => boardItems(place, context.board));
  const unfinished = tasksIn(context.board, ...UNFINISHED).length;
  if (items.length > 0 || told.length > 0) writeWhole(path, items.map(markOf).join("\n"));
  if (json) sayJson({ reason, unfinished, inbox: itemsAsJson(items) });
  else {
    const headline = {
      idle: "The fleet is idle",
      inbox: "The inbox has changed",
      timeout: "The time is up, and the fleet is still at work",
      stopped: "The fleet is not running",
    };
    say(`${headline[reason]}, with ${count(unfinished, "task")} unfinished.`, "bold");
    for (const item of items) sayItem(item, context.project);
    if (reason === "stopped" && unfinished > 0) say(`To carry on, run: ${startCommand(place)}`);
  }
  if (reason === "timeout") return EXIT.failed;
  return items.length > 0 || (unfinished > 0 && reason !== "inbox") ? EXIT.needsUser : 0;
}
