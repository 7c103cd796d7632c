import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { join, sep } from "node:path";
import { requireFormat, usageError } from "../errors.ts";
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
  requireFormat(state, readIfPresent(join(state, "format")) ?? STATE_FORMAT, STATE_FORMAT);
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
