import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { join, sep } from "node:path";
import { FleetError, usageError } from "../errors.ts";
import { readIfPresent, writeWhole } from "../files.ts";

const STATE_FORMAT = 1;

/** Where one repository's things are. */
export interface Place {
  /** The working tree that the command was typed in. */
  root: string;
  /** fleet's folder inside the git folder. */
  state: string;
  upstream: string;
}

export function placeAt(root: string, commonDir: string): Place {
  const state = join(commonDir, "fleet");
  const format = readIfPresent(join(state, "format"))?.trim() ?? String(STATE_FORMAT);
  if (format !== String(STATE_FORMAT)) {
    throw new FleetError(
      `${state} has format ${format}, and this fleet reads format ${STATE_FORMAT}\nNothing was changed. Upgrade fleet to open it.`,
    );
  }
  return { root, state, upstream: join(state, "upstream.git") };
}

export function createState({ state }: Place): void {
  mkdirSync(state, { recursive: true, mode: 0o700 });
  if (!existsSync(join(state, "format"))) writeWhole(join(state, "format"), `${STATE_FORMAT}\n`);
}

/** A path in `.fleet/`. That folder arrives with a clone, so no link in it may lead out of the working tree. */
export function fleetPath({ root }: Place, ...names: string[]): string {
  let path = root;
  for (const name of [".fleet", ...names]) {
    path = join(path, name);
    if (!existsSync(path)) continue;
    const real = realpathSync(path);
    if (!real.startsWith(root + sep) || real.slice(root.length).split(sep).includes(".git")) {
      throw usageError(
        `${path} is a link that leads out of the working tree\nReplace it with a copy of what it points to.`,
      );
    }
  }
  return path;
}
