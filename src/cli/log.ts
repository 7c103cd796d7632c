import { readHistory } from "../board/history.ts";
import { usageError } from "../errors.ts";
import { ownRepo } from "../git/run.ts";
import { dateAndTime, table } from "../views/format.ts";
import { findPlace, findTask, loadContext, type ProjectOption } from "./context.ts";
import { say, sayJson } from "./output.ts";

export async function log({
  id,
  limit,
  json,
  ...options
}: { id?: string; limit?: number; json?: boolean } & ProjectOption): Promise<void> {
  if (limit !== undefined && !(Number.isInteger(limit) && limit > 0 && limit < 2 ** 31))
    throw usageError("-n takes a whole number above 0\nFor example: fleet log -n 20");
  const context = id === undefined && !options.project ? undefined : await loadContext(options);
  const task = context && id !== undefined ? findTask(context.board, id).is.id : undefined;
  const upstream = ownRepo((context?.place ?? (await findPlace())).upstream);
  const ofProject = context && options.project && !task;
  const moves = (await readHistory(upstream, { task, limit: ofProject ? undefined : limit }))
    .filter(
      ({ tasks }) => !ofProject || tasks.some((each) => context.board.tasks.get(each)?.is.project === context.project),
    )
    .slice(limit && -limit);
  if (json) return sayJson(moves);
  say(
    table(moves.map(({ at, commit, by, summary }) => [dateAndTime(at), commit.slice(0, 8), by, summary])) ||
      "Nothing has happened yet.",
  );
}
