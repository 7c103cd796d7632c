import { createReadStream, existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { RoleName } from "../board/types.ts";
import { activityPath, LogLine, olderActivityPath } from "../controller/activity-log.ts";
import { Pump } from "../controller/pump.ts";
import { usageError } from "../errors.ts";
import { type Context, findTask, loadContext } from "./context.ts";
import { say } from "./output.ts";

type Filter = (line: LogLine) => boolean;

function filterFor({ board }: Context, source: string | undefined): Filter {
  if (!source) return () => true;
  if (/^#?\d+$/.test(source)) {
    const { id } = findTask(board, source).is;
    return (line) => line.tasks.includes(id);
  }
  if (![...RoleName.options, "controller", "user"].includes(source.replace(/-\d+$/, ""))) {
    throw usageError(
      `"${source}" is no agent, role or task id\nTry: fleet logs developer-1, fleet logs reviewer or fleet logs 3`,
    );
  }
  return (line) => line.by === source || line.by.startsWith(`${source}-`);
}

function parseLine(json: string): LogLine | undefined {
  try {
    return LogLine.parse(JSON.parse(json));
  } catch {
    // A writer that was killed can leave half a line.
    return undefined;
  }
}

function show({ at, by, text }: LogLine): void {
  const prefix = `${new Date(at).toTimeString().slice(0, 8)} ${by.padEnd(12)} `;
  say(
    prefix + text.trimEnd().replaceAll("\n", `\n${" ".repeat(prefix.length)}`),
    text.startsWith("IDLE:") ? "dim" : undefined,
  );
}

/** Shows a file from an offset, and gives the offset that it reached. */
async function showFrom(path: string, start: number, wanted: Filter): Promise<number> {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size <= start) return start;
  for await (const json of createInterface({ input: createReadStream(path, { start, end: size - 1 }) })) {
    const line = parseLine(json);
    if (line && wanted(line)) show(line);
  }
  return size;
}

export async function logs({ source, follow }: { source?: string; follow?: boolean }): Promise<void> {
  const context = await loadContext();
  const matches = filterFor(context, source);
  let shown = 0;
  const wanted: Filter = (line) => matches(line) && ++shown > 0;
  const [older, path] = [olderActivityPath(context.place), activityPath(context.place)];
  await showFrom(older, 0, wanted);
  let offset = await showFrom(path, 0, wanted);
  if (!follow) return shown > 0 ? undefined : say(`Nothing has been logged${source ? ` for ${source}` : ""}.`);

  const { watch } = await import("chokidar");
  if (process.stdout.destroyed) return;
  process.stdout.once("error", () => process.exit());
  await new Promise((_, reject) => {
    const pump = new Pump(async () => {
      if (existsSync(path) && statSync(path).size < offset)
        offset = await showFrom(older, offset, wanted).then(() => 0);
      offset = await showFrom(path, offset, wanted);
    }, reject);
    watch(dirname(path)).on("all", pump.wake).on("ready", pump.wake).on("error", reject);
  });
}
