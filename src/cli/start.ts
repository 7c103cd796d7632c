import { UNFINISHED } from "../board/board.ts";
import type { Place } from "../config/place.ts";
import { launch } from "../controller/launch.ts";
import { ask } from "../controller/socket.ts";
import { EXIT, usageError } from "../errors.ts";
import { RUNTIMES, type RuntimeName } from "../runtime/site.ts";
import { count } from "../text.ts";
import { loadContext, tasksOf } from "./context.ts";
import { say } from "./output.ts";
import { troubleLines } from "./status.ts";
import { stopFleet, untilDone } from "./stop.ts";

async function bringUp(place: Place, runtime: RuntimeName): Promise<void> {
  if (await launch({ place, mode: "team", runtime }, say)) {
    return say(
      runtime === "local"
        ? "The agents are up, as local processes with no isolation."
        : "The agents are up, in Docker.",
      "green",
    );
  }
  const running = await ask(place, "agents", {});
  if (running?.mode !== "team") {
    await stopFleet(place);
    return bringUp(place, runtime);
  }
  const { notes = [] } = (await ask(place, "sync", { plan: true })) ?? {};
  say("The fleet is already running, and has read the briefs again. For a changed config, first run: fleet stop");
  for (const note of notes) say(note);
}

export async function start(options: { runtime: string; untilIdle?: boolean }): Promise<number> {
  const runtime = RUNTIMES.find((name) => name === options.runtime);
  if (!runtime)
    throw usageError(`this release has no "${options.runtime}" runtime\nRun it in Docker with: fleet start`);
  const { place, board, project } = await loadContext();
  if (!board.projects.has(project)) await (await import("./open-project.ts")).openProject(place, board, project);
  await bringUp(place, runtime);
  if (!options.untilIdle) {
    say("Watch them with `fleet status` or `fleet logs -f`. When tasks are done, run: fleet close");
    return 0;
  }

  const { holds = [] } = (await untilDone(place, ask(place, "wait", { thenStop: true }, say))) ?? {};
  const after = await loadContext();
  const unfinished = [...after.board.tasks.values()].filter((task) => UNFINISHED.includes(task.state));
  const done = tasksOf(after).filter((task) => task.state === "done" && task.is.kind === "build");
  say(`The agents have stopped. ${count(done.length, "task")} done, ${unfinished.length} unfinished.`, "bold");
  for (const line of [...holds, ...troubleLines(after, unfinished)]) say(line);
  if (done.length > 0) say("To merge what is done, run: fleet close");
  return unfinished.length > 0 || after.board.projects.get(project)?.halted ? EXIT.needsUser : 0;
}
