import { isDeepStrictEqual } from "node:util";
import { projectOf, settledLine, taskOf, UNFINISHED } from "../board/board.ts";
import type { Task } from "../board/types.ts";
import { readBrief } from "../config/briefs.ts";
import { readConfig } from "../config/config.ts";
import { baseMove, baseTip } from "../controller/base.ts";
import { type Landing, land, planLanding, requireNoOverwrite } from "../controller/landing.ts";
import { launch } from "../controller/launch.ts";
import { meets, writtenTerms } from "../controller/projects.ts";
import { ask } from "../controller/socket.ts";
import { submit } from "../controller/writer.ts";
import { EXIT, FleetError, usageError } from "../errors.ts";
import { readSite } from "../runtime/site.ts";
import { count } from "../text.ts";
import { type Context, loadContext, tasksOf } from "./context.ts";
import { projectWarnings, taskTable } from "./describe.ts";
import { say } from "./output.ts";
import { untilDone } from "./stop.ts";

const doneTasks = (context: Context) =>
  tasksOf(context).filter((task) => task.state === "done" && task.is.kind === "build");

/** Why the done tasks, as they were last checked, are not what would land. */
async function staleness({ place, board, project: name }: Context): Promise<string | undefined> {
  const project = projectOf(board, name);
  const brief = readBrief(place, name);
  const base = brief?.base ?? project.base;
  const line = settledLine(project);
  const tip = await baseTip(place, { name, base });
  if (!line) return "integration is being rebuilt";
  if (base !== project.base || (tip && tip !== line.base.commit)) return `${base} has moved`;
  return meets(project.terms, writtenTerms(readConfig(place), brief))
    ? undefined
    : "the checks or their setup have changed";
}

/** Has the controller replay and check the done tasks. If none runs, starts one with verifiers alone. */
async function checkAgain({ place, project }: Context): Promise<void> {
  const runtime = readSite(place)?.runtime ?? "docker";
  if (await launch({ place, mode: "verifiers", runtime }, say)) {
    await untilDone(place, ask(place, "wait", { project, thenStop: true }, say));
    return;
  }
  await ask(place, "sync", { plan: false });
  await ask(place, "wait", { project, thenStop: false }, say);
}

function nameUnfinished(context: Context): void {
  const unfinished = tasksOf(context).filter((task) => UNFINISHED.includes(task.state));
  if (unfinished.length > 0) say(`Unfinished, and left on the board:\n${taskTable(context.board, unfinished, "  ")}`);
}

function showPlan(context: Context, tasks: Task[], landing?: Landing): void {
  const project = projectOf(context.board, context.project);
  const size = landing ? `, changing ${count(landing.files.length, "file")}` : "";
  say(`To land on ${project.base}, one commit each${size}:`, "bold");
  say(taskTable(context.board, tasks, "  "));
  for (const warning of projectWarnings(project)) say(warning, "yellow");
  nameUnfinished(context);
}

async function confirm(question: string): Promise<boolean> {
  const prompts = await import("@clack/prompts");
  return (await prompts.confirm({ message: question, initialValue: false })) === true;
}

async function landDone(context: Context, { yes, dryRun }: Options): Promise<void> {
  const { place, board, project: name } = context;
  const line = settledLine(projectOf(board, name));
  if (!line) throw new Error("integration is not settled");
  const landing = await planLanding(place, projectOf(board, name), line);
  const tasks = line.entries.map((entry) => taskOf(board, entry.task));
  showPlan(context, tasks, landing);
  await requireNoOverwrite(landing);
  if (dryRun) return say("This was a dry run. Nothing was changed.");
  if (!yes && !(await confirm(`Land ${count(tasks.length, "task")} on ${landing.branch}?`)))
    throw new FleetError("cancelled. Nothing was changed.");

  const project = projectOf((await loadContext()).board, name);
  if (!isDeepStrictEqual(settledLine(project)?.entries.slice(0, tasks.length), line.entries)) {
    throw new FleetError("cannot close: integration changed meanwhile\nNothing was changed. Run it again: fleet close");
  }
  const tip = await land(place, landing);
  say(`Landed ${count(tasks.length, "task")}: ${landing.branch} is now at ${tip.slice(0, 8)}.`, "green");
  const undo = landing.worktree ? "git reset --keep" : `git branch --force ${landing.branch}`;
  if (landing.from) say(`To undo it: ${undo} ${landing.from.slice(0, 12)}`);
  const moved = await baseMove(place, project);
  if (moved) await submit(place, moved);
}

interface Options {
  yes?: boolean;
  dryRun?: boolean;
}

export async function close(options: Options): Promise<number> {
  let context = await loadContext();
  const wanted = doneTasks(context);
  if (wanted.length > 0 && !options.yes && !options.dryRun && !(process.stdin.isTTY && process.stdout.isTTY)) {
    showPlan(context, wanted);
    throw usageError("there is no terminal to ask in\nNothing was changed. To land them, run: fleet close --yes");
  }

  const stale = wanted.length > 0 && (await staleness(context));
  if (stale && options.dryRun) {
    showPlan(context, wanted);
    say(`First they would be checked again, because ${stale}.\nThis was a dry run. Nothing was changed.`);
    return 0;
  }
  if (stale) {
    say(`Checking the done tasks again, because ${stale}.`);
    await checkAgain(context);
    context = await loadContext();
    const still = await staleness(context);
    if (still) {
      const warnings = projectWarnings(context.board.projects.get(context.project));
      const next = "Nothing was changed. If the fleet is running, run `fleet stop`. Then run: fleet close";
      throw new FleetError([`cannot close: the tasks are not checked, because ${still}`, ...warnings, next].join("\n"));
    }
  }

  if (doneTasks(context).length > 0) await landDone(context, options);
  else {
    say("No task is done, so there is nothing to land.");
    nameUnfinished(context);
  }
  const sentBack = wanted.some(({ is }) => UNFINISHED.includes(taskOf(context.board, is.id).state));
  if (sentBack) say("The new check sent tasks back. To have them fixed, run: fleet start");
  return sentBack ? EXIT.needsUser : 0;
}
