import { createReadStream, existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { activityPath, LogLine, olderActivityPath } from "../controller/activity-log.ts";
import { Pump } from "../controller/pump.ts";
import { type Context, findTask, loadContext } from "./context.ts";
import { say } from "./output.ts";

type Filter = (line: LogLine) => boolean;

async function filterFor({ place, board }: Context, source: string | undefined): Promise<Filter> {
  if (!source) return () => true;
  if (/^#?\d+$/.test(source)) {
    const { id } = findTask(board, source).is;
    return (line) => line.tasks.includes(id);
  }
  const [, name = "", number] = /^(.*?)(-\d+)?$/s.exec(source) ?? [];
  const { findRole, readCatalogue } = await import("../roles/catalogue.ts");
  const { readConfig } = await import("../config/config.ts");
  const role = ["controller", "user"].includes(name)
    ? name
    : findRole(readCatalogue(place, readConfig(place)), name).id;
  return ({ by }) => (number ? by === role + number : by.replace(/-\d+$/, "") === role);
}

function parseLine(json: string): LogLine | undefined {
  try {
    return LogLine.parse(JSON.parse(json));
  } catch {
    // A writer that was killed can leave half a line.
    return undefined;
  }
}

function show({ at, by, display, text }: LogLine): void {
  const prefix = `${new Date(at).toTimeString().slice(0, 8)} ${(display ? `${display} (${by})` : by).padEnd(12)} `;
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
  const matches = await filterFor(context, source);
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
