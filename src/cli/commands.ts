import type { Argv } from "yargs";
import type { ProjectOption } from "./context.ts";

// Each command's code is loaded only when it runs. One that gives a number gives the exit code.

const json = { type: "boolean", describe: "Print JSON" } as const;
const anyId = { type: "string", describe: "A task's id" } as const;
const id = { ...anyId, demandOption: true } as const;
const ids = { ...id, array: true } as const;

async function exitWith(command: Promise<unknown>): Promise<void> {
  const code = await command;
  if (typeof code === "number") process.exitCode = code;
}

function taskCommands(cli: Argv<ProjectOption>): Argv {
  return cli
    .command(
      "add [files..]",
      "Add tasks from Markdown files, or from -m",
      (command) =>
        command
          .positional("files", { type: "string", array: true })
          .option("message", {
            alias: "m",
            type: "string",
            nargs: 1,
            coerce: (texts: string | string[]) => [texts].flat(),
            describe: "A task's text",
          })
          .example('$0 task add -m "Fix the login redirect"', "")
          .example("$0 task add tasks/*.md", "Ids follow the order given"),
      async (options) => (await import("./task-add.ts")).addTasks(options),
    )
    .command(
      "list",
      "List the current project's tasks",
      (command) => command.options({ json }),
      async (options) => (await import("./task-list.ts")).listTasks(options),
    )
    .command(
      "show <id>",
      "Show a task's intent, evidence, review and history",
      (command) => command.positional("id", id).options({ json }),
      async (options) => (await import("./task-show.ts")).showTask(options),
    )
    .command(
      "retry <ids..>",
      "Resume blocked tasks, or bring dropped or landed ones back",
      (command) => command.positional("ids", ids),
      async (options) => (await import("./task-steer.ts")).steerTasks("retry", options),
    )
    .command(
      "drop <ids..>",
      "Give tasks up",
      (command) => command.positional("ids", ids),
      async (options) => (await import("./task-steer.ts")).dropTasks(options),
    )
    .command(
      "reopen <id> <feedback..>",
      "Send a task back to a developer",
      (command) =>
        command
          .positional("id", id)
          .positional("feedback", { type: "string", array: true, demandOption: true })
          .example('$0 task reopen 3 "Use the existing logger"', ""),
      async (options) => (await import("./task-steer.ts")).reopenTask(options),
    )
    .command(
      "edit <id>",
      "Edit a task in $EDITOR",
      (command) => command.positional("id", id),
      async (options) => (await import("./task-edit.ts")).editTask(options),
    )
    .command(
      "accept <ids..>",
      "Give verified tasks your own pass",
      (command) => command.positional("ids", ids),
      async (options) => (await import("./task-steer.ts")).steerTasks("accept", options),
    )
    .command(
      "submit <id>",
      "Send your own fix, from `fleet checkout ID`, through verify and review",
      (command) =>
        command
          .positional("id", id)
          .option("message", { alias: "m", type: "string", describe: "A new commit message for the task" })
          .option("force", { type: "boolean", describe: "Replace work done since the checkout" }),
      async (options) => (await import("./task-submit.ts")).submitTask(options),
    )
    .demandCommand(1, "name a task command: add, list, show, retry, drop, reopen, edit, accept or submit");
}

export function commands(cli: Argv): Argv {
  return cli
    .option("project", { type: "string", describe: "Act on this project, not the current one" })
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
    .command(
      "status",
      "Show the agents, the tasks and what needs you",
      (command) => command.options({ json }),
      async (options) => (await import("./status.ts")).status(options),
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
    .command("task", "Add, look at and steer tasks", taskCommands)
    .command(
      "go <ids..>",
      "Start drafts",
      (command) => command.positional("ids", ids),
      async (options) => (await import("./task-steer.ts")).steerTasks("go", options),
    )
    .command(
      "projects",
      "List the projects",
      (command) => command.options({ json }),
      async (options) => (await import("./projects.ts")).listProjects(options),
    )
    .command(
      "checkout [id]",
      "Make a worktree of integration, or of one task",
      (command) =>
        command
          .positional("id", anyId)
          .option("dir", { type: "string", describe: "Where. By default, beside the repository" }),
      async (options) => (await import("./checkout.ts")).checkout(options),
    )
    .command(
      "sync",
      "Fetch a remote-tracking base, and take in its new commits",
      (command) => command,
      async (options) => (await import("./sync.ts")).sync(options),
    )
    .command(
      "diff [id]",
      "Show a task's change, or all that is done",
      (command) => command.positional("id", anyId).option("stat", { type: "boolean", describe: "Only list the files" }),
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
          .option("dry-run", { type: "boolean", describe: "Only show the plan" })
          .option("task", { type: "string", array: true, describe: "Only these tasks, and what they depend on" })
          .option("branches", { type: "boolean", describe: "Only write one branch per task" })
          .option("history", { type: "boolean", describe: "Also keep the board, as the branch fleet/history" })
          .example("$0 close --task 3,5", ""),
      async (options) => exitWith((await import("./close.ts")).close(options)),
    )
    .command("demo", "Watch scripted agents build a sample app, with no key", {}, async () =>
      (await import("./demo.ts")).demo(),
    );
}
