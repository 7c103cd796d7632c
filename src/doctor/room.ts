import { existsSync, statfsSync } from "node:fs";
import { dirname } from "node:path";
import { CONFIG_FILE } from "../config/config.ts";
import { count } from "../text.ts";
import type { Setup } from "./files.ts";
import { type Finding, failed, passed } from "./finding.ts";
import { runsCli, teamOf } from "./team.ts";

const MB = 1024 ** 2;
export const GB = 1024 ** 3;

/** As measured. A project's own builds and tests come on top. */
const [RUNNER_MB, CLI_MB] = [41, 150];
/** The rest is for the engine and its system. */
const USABLE_SHARE = 0.8;

const size = (bytes: number) => (bytes < GB ? `${Math.round(bytes / MB)} MB` : `${(bytes / GB).toFixed(1)} GB`);

/** For a folder that does not exist yet, the disk that it will be on. */
export function checkDisk(check: string, folder: string, needed: number, fix: string): Finding {
  let nearest = folder;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  const { bavail, bsize } = statfsSync(nearest);
  const detail = `${size(bavail * bsize)} free for ${folder}`;
  return bavail * bsize >= needed ? passed(check, detail) : failed(check, `${detail}, under ${size(needed)}`, fix);
}

export function checkMemory(setup: Setup, total: number): Finding {
  const team = teamOf(setup);
  const [runners = 0, clis = 0] = [team, team.filter(runsCli)].map((roles) =>
    roles.reduce((sum, role) => sum + role.count, 0),
  );
  const needed = (runners * RUNNER_MB + clis * CLI_MB) * MB;
  const detail = [
    `the ${setup.guessed ? "default " : ""}team needs about ${size(needed)} of the engine's ${size(total)}`,
    `  ${count(runners, "runner")} at ${RUNNER_MB} MB and ${count(clis, "CLI")} at ${CLI_MB} MB; your builds, tests and services come on top`,
  ].join("\n");
  if (needed <= total * USABLE_SHARE) return passed("memory", detail);
  const fix = `Give the engine at least ${size(needed / USABLE_SHARE)}, or lower the counts under \`roles\` in ${CONFIG_FILE}`;
  return failed("memory", detail, fix);
}
