import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DEFAULT_IMAGE } from "../config/config.ts";
import { SAMPLE_FILES, SAMPLE_RUN } from "../demo/sample.ts";
import { FleetError } from "../errors.ts";
import { writeWhole } from "../files.ts";
import { git, userRepo } from "../git/run.ts";
import { connectEngine, findEngine, inspectImage } from "../runtime/engine.ts";
import { shipped } from "../shipped.ts";
import { indent } from "../text.ts";
import { close } from "./close.ts";
import { newProject } from "./new.ts";
import { say } from "./output.ts";
import { start } from "./start.ts";

/** Why the demo cannot use Docker. It pulls nothing. */
async function obstacleToDocker(): Promise<string | undefined> {
  try {
    const present = await inspectImage(await connectEngine(findEngine(process.env)), DEFAULT_IMAGE);
    return present ? undefined : `the engine does not have ${DEFAULT_IMAGE}`;
  } catch {
    return "no Docker engine answers";
  }
}

async function createSample(): Promise<string> {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "fleet-demo-")));
  const files = { ...SAMPLE_FILES, ".fleet/scripted-agent.mjs": readFileSync(shipped("dist/scripted-agent.js")) };
  for (const [name, content] of Object.entries(files)) writeWhole(join(dir, name), content);
  const repo = userRepo(dir);
  await git(repo, ["init", "--quiet", "--template=", "--initial-branch=main"]);
  const settings = {
    "user.name": "fleet demo",
    "user.email": "demo@localhost",
    "commit.gpgsign": "false",
    "core.hooksPath": "/dev/null",
  };
  for (const setting of Object.entries(settings)) await git(repo, ["config", ...setting]);
  await git(repo, ["add", "--all", "--force"]);
  await git(repo, ["commit", "--quiet", "--message=Start the till"]);
  return dir;
}

const step = (command: string) => say(`\n$ ${command}`, "cyan");

export async function demo(): Promise<void> {
  const [dir, obstacle] = await Promise.all([createSample(), obstacleToDocker()]);
  process.chdir(dir);
  say("The agents in this demo are scripted: no model is called. Everything else is the real fleet.", "bold");
  say(obstacle ? `Runtime: local, because ${obstacle}.` : "Runtime: Docker.");
  say(`The brief:\n${indent(SAMPLE_FILES[".fleet/projects/till.md"])}`);

  step("fleet new till");
  await newProject({ name: "till" });
  step(`fleet start --until-idle${obstacle ? " --runtime local" : ""}`);
  if ((await start({ runtime: obstacle ? "local" : "docker", untilIdle: true })) !== 0) {
    throw new FleetError(`the demo did not finish\nTo see why, run: cd ${dir} && fleet logs`);
  }
  step("fleet close --yes");
  await close({ yes: true });
  step("git log --oneline");
  say(await git(userRepo(dir), ["log", "--oneline", "--no-decorate", "--no-color"]));
  step(`node ${SAMPLE_RUN.join(" ")}`);
  say(execFileSync(process.execPath, SAMPLE_RUN, { encoding: "utf8" }));
  say(`Look around: cd ${dir} && fleet task show 3`);
}
