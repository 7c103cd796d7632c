import { activityPath, type LogLine } from "../controller/activity-log.ts";
import { LogReader } from "../controller/log-reader.ts";
import { Pump } from "../controller/pump.ts";
import { agentLabel } from "../views/agents.ts";
import { clock } from "../views/format.ts";
import { type Context, findTask, loadContext } from "./context.ts";
import { say, sayJson } from "./output.ts";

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

function show({ at, by, display, text }: LogLine): void {
  const prefix = `${clock(at)} ${agentLabel({ name: by, display }).padEnd(12)} `;
  say(
    prefix + text.trimEnd().replaceAll("\n", `\n${" ".repeat(prefix.length)}`),
    text.startsWith("IDLE:") ? "dim" : undefined,
  );
}

export async function logs({
  source,
  follow,
  json,
}: {
  source?: string;
  follow?: boolean;
  json?: boolean;
}): Promise<void> {
  const context = await loadContext();
  const [matches, reader] = [await filterFor(context, source), new LogReader(context.place)];
  process.stdout.once("error", () => process.exit());
  let shown = 0;
  const read = () =>
    reader.read((line) => {
      if (!matches(line)) return;
      shown += 1;
      if (json) sayJson(line, 0);
      else show(line);
    });
  await read();
  if (!follow) return shown > 0 || json ? undefined : say(`Nothing has been logged${source ? ` for ${source}` : ""}.`);

  const { watchFiles } = await import("../watch.ts");
  await new Promise((_, reject) => {
    watchFiles(context.place.state, [activityPath(context.place)], new Pump(read, reject).wake).on("error", reject);
  });
}
