#!/usr/bin/env node
import yargs, { type Argv } from "yargs";
import manifest from "../../package.json" with { type: "json" };
import { codeOf, EXIT, FleetError, messageOf, usageError } from "../errors.ts";
import { inert } from "../text.ts";

// Each command's code is loaded only when it runs. One that gives a number gives the exit code.

const json = { type: "boolean", describe: "Print JSON" } as const;
const id = { type: "string", demandOption: true, describe: "A task's id" } as const;
const ids = { ...id, array: true } as const;

async function exitWith(command: Promise<unknown>): Promise<void> {
  const code = await command;
  if (typeof code === "number") process.exitCode = code;
}

function taskCommands(cli: Argv): Argv {
  return cli
    .command(
      "add [files..]",
      "Add tasks from Markdown files, or from -m",
      (command) =>
        command
          .positional("files", { type: "string", array: true })
          .option("message", { alias: "m", type: "string", array: true, nargs: 1, describe: "A task's text" })
          .example('$0 task add -m "Fix the login redirect"', "")
          .example("$0 task add tasks/*.md", "Ids follow the order given"),
      async (options) => (await import("./task-add.ts")).addTasks(options),
    )
    .command("list", "List the current project's tasks", { json }, async (options) =>
      (await import("./task-list.ts")).listTasks(options),
    )
    .command(
      "show <id>",
      "Show a task's intent, evidence, review and history",
      (command) => command.positional("id", id).options({ json }),
      async (options) => (await import("./task-show.ts")).showTask(options),
    )
    .command(
      "retry <ids..>",
      "Try blocked tasks again",
      (command) => command.positional("ids", ids),
      async (options) => (await import("./task-steer.ts")).retryTasks(options),
    )
    .command(
      "drop <ids..>",
      "Give tasks up",
      (command) => command.positional("ids", ids),
      async (options) => (await import("./task-steer.ts")).dropTasks(options),
    )
    .demandCommand(1, "name a task command: add, list, show, retry or drop");
}

function commands(cli: Argv): Argv {
  return cli
    .command(
      "new [name]",
      "Set up .fleet/ and a project, with a brief to fill in",
      (command) =>
        command
          .positional("name", { type: "string", describe: "The project's name" })
          .option("yes", { alias: "y", type: "boolean", describe: "Ask nothing" })
          .example("$0 new shop", "Then write .fleet/projects/shop.md"),
      async (options) => (await import("./new.ts")).newProject(options),
    )
    .command(
      "start",
      "Build the image and start the agents",
      (command) =>
        command
          .option("until-idle", { type: "boolean", describe: "Stay until nothing can move, then stop them" })
          .option("runtime", { type: "string", default: "docker", describe: "docker, or local (no isolation)" }),
      async (options) => exitWith((await import("./start.ts")).start(options)),
    )
    .command("status", "Show the agents, the tasks and what needs you", { json }, async (options) =>
      (await import("./status.ts")).status(options),
    )
    .command(
      "logs [source]",
      "Show what the agents did",
      (command) =>
        command
          .positional("source", { type: "string", describe: "An agent, a role or a task's id" })
          .option("follow", { alias: "f", type: "boolean", describe: "Keep showing new lines" })
          .example("$0 logs -f developer-1", ""),
      async (options) => (await import("./logs.ts")).logs(options),
    )
    .command("task", "Add, list, show, retry or drop tasks", taskCommands)
    .command(
      "diff <id>",
      "Show a task's change",
      (command) => command.positional("id", id).option("stat", { type: "boolean", describe: "Only list the files" }),
      async (options) => (await import("./diff.ts")).diff(options),
    )
    .command(
      "allow [hosts..]",
      "Let agents reach a host, or list those that they may",
      (command) =>
        command.positional("hosts", { type: "string", array: true, describe: "HOST, HOST:PORT or *.DOMAIN" }),
      async (options) => (await import("./allow.ts")).allow(options),
    )
    .command("stop", "Save the agents' work and remove their containers", {}, async () =>
      (await import("./stop.ts")).stop(),
    )
    .command(
      "close",
      "Land the done tasks on the base branch",
      (command) =>
        command
          .option("yes", { alias: "y", type: "boolean", describe: "Do not ask" })
          .option("dry-run", { type: "boolean", describe: "Only show the plan" }),
      async (options) => exitWith((await import("./close.ts")).close(options)),
    )
    .command("demo", "Watch scripted agents build a sample app, with no key", {}, async () =>
      (await import("./demo.ts")).demo(),
    );
}

process.stdout.on("error", (error) => {
  // A reader such as `head` has seen enough. The command still finishes what it began.
  if (codeOf(error) !== "EPIPE") throw error;
});

try {
  await commands(yargs(process.argv.slice(2)))
    .scriptName("fleet")
    .usage("fleet turns a brief into reviewed, tested task branches.\n\nUsage: $0 <command>")
    .version(manifest.version)
    .alias("help", "h")
    .locale("en")
    .wrap(Math.min(100, process.stdout.columns || 100))
    .strict()
    .recommendCommands()
    .demandCommand(1, "name a command")
    .fail((message, error) => {
      throw error && error.name !== "YError"
        ? error
        : usageError(`${message}\nFor the commands and their options, run: fleet --help`);
    })
    .parseAsync();
} catch (error) {
  const detail = process.env.FLEET_DEBUG && error instanceof Error ? error.stack : messageOf(error);
  process.stderr.write(`fleet: ${inert(detail ?? "")}\n`);
  process.exitCode = error instanceof FleetError ? error.exitCode : EXIT.failed;
}
