import { linkSync, lstatSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "./git.ts";

/** In the store: the files that `setup` created, each with its change time. */
export const LEFTOVERS = "leftovers.json";

const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";

const statOf = (path: string) => lstatSync(path, { throwIfNoEntry: false });
export const changeTime = (path: string) => statOf(path)?.ctimeMs;

/** Folders that the agent staged as submodules. */
async function stagedRepositories(git: Git, env: NodeJS.ProcessEnv, from: string): Promise<string[]> {
  const fields = await git.list(["diff-index", "--cached", "-z", "--diff-filter=AT", from], { env });
  return fields.filter((_, at) => at % 2 === 1 && fields[at - 1]?.includes(" 160000 ")).map((path) => `${path}/`);
}

/**
 * The untracked files, those in nested repositories included. A generator that runs `git init` in a subfolder
 * would leave a pointer to nothing in place of its files, but git looks inside a folder that the index knows.
 */
async function untrackedFiles(git: Git, env: NodeJS.ProcessEnv, nested: string[]): Promise<string[]> {
  const input = nested.map((folder) => `100644 ${EMPTY_BLOB}\t${folder}.fleet-placeholder\0`).join("");
  if (input) await git.run(["update-index", "-z", "--index-info"], { env, input });
  const paths = await git.list(["ls-files", "-z", "--others", "--exclude-standard"], { env });
  const deeper = paths.filter((path) => path.endsWith("/") && !nested.includes(path));
  return deeper.length > 0 ? untrackedFiles(git, env, [...nested, ...deeper]) : paths;
}

/** The working tree as a git tree. With `largestFile`, new files of more bytes than that are left out. */
export async function snapshot(
  git: Git,
  more: NodeJS.ProcessEnv,
  from: string,
  largestFile = Infinity,
): Promise<string> {
  const [own, index] = [join(git.store, "index"), join(git.store, `index-${process.pid}`)];
  const env = { ...more, GIT_INDEX_FILE: index };
  const leftovers = new Map<string, number>(JSON.parse(readFileSync(join(git.store, LEFTOVERS), "utf8")));
  const unwanted = (path: string) => {
    const file = statOf(join(git.dir, path));
    return file && (file.ctimeMs === leftovers.get(path) || file.size > largestFile);
  };

  async function treeFrom(start: string): Promise<string> {
    for (const path of [index, `${index}.lock`]) rmSync(path, { force: true });
    // A link keeps the index's timestamp, which git needs to notice an edit made in the second of the checkout.
    linkSync(start, index);
    const staged = statOf(index)?.ino === statOf(own)?.ino ? [] : await stagedRepositories(git, env, from);
    const input = (await untrackedFiles(git, env, staged))
      .filter(unwanted)
      .map((path) => `${path}\0`)
      .join("");
    // One file that cannot be read must not cost all the others.
    await git.run(["add", "--all", "--ignore-errors"], { env, answers: [1] });
    if (input) await git.run(["update-index", "-z", "--force-remove", "--stdin"], { env, input });
    return git.run(["write-tree"], { env });
  }

  // The agent's own index knows of ignored files that it added on purpose.
  return largestFile < Infinity ? treeFrom(own) : treeFrom(join(git.dir, ".git/index")).catch(() => treeFrom(own));
}
