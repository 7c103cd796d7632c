import { copyFileSync, existsSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import type { Place } from "../config/place.ts";
import { FleetError } from "../errors.ts";
import { readIfPresent, writeWhole } from "../files.ts";
import { fetchLocal, listWorktrees } from "../git/checkout.ts";
import { git, type Repo, userRepo } from "../git/run.ts";

/** What `fleet checkout` put in a worktree. It is kept in that worktree's git folder, and goes with it. */
const Origin = z.object({
  /** The working tree that the checkout was made from, which has the config and the briefs. */
  root: z.string(),
  /** A task's id, or a project's name for its integration. */
  subject: z.union([z.number(), z.string()]),
  /** What the task's change is measured from. */
  start: z.string(),
  /** The task's commit on the board, if it had one. */
  commit: z.string().optional(),
  /** The files as fleet left them, or last took them. */
  tree: z.string(),
});
export type Origin = z.infer<typeof Origin>;

export interface Worktree {
  dir: string;
  gitDir: string;
  origin: Origin;
}

const ORIGIN_FILE = "fleet-checkout.json";

export function readOrigin(gitDir: string): Origin | undefined {
  const json = readIfPresent(join(gitDir, ORIGIN_FILE));
  return json ? Origin.parse(JSON.parse(json)) : undefined;
}

export const writeOrigin = (gitDir: string, origin: Origin) =>
  writeWhole(join(gitDir, ORIGIN_FILE), JSON.stringify(origin));

export const typedIn = (dir: string) => `${process.cwd()}/`.startsWith(`${dir}/`);

const gitDirOf = (dir: string) => git(userRepo(dir), ["rev-parse", "--absolute-git-dir"]);

/** The user's checkouts of a subject. The one that the command was typed in comes first. */
export async function worktreesOf(place: Place, subject: Origin["subject"]): Promise<Worktree[]> {
  const found: Worktree[] = [];
  for (const { dir } of (await listWorktrees(userRepo(place.root))).filter((each) =>
    existsSync(join(each.dir, ".git")),
  )) {
    const gitDir = await gitDirOf(dir);
    const origin = readOrigin(gitDir);
    if (origin?.subject === subject) found[typedIn(dir) ? "unshift" : "push"]({ dir, gitDir, origin });
  }
  return found;
}

/** Files that people put beside an app to try it, and that must not reach an agent unless they were added on purpose. */
const PRIVATE = [".env", ".env.*", ".envrc", ".npmrc", "*.pem", "*.key"].map((name) => `:(exclude,glob)**/${name}`);

async function stageAll(repo: Repo): Promise<void> {
  await git(repo, ["add", "--update"]);
  const input = await git(repo, ["ls-files", "-z", "--others", "--exclude-standard", "--", ...PRIVATE]);
  if (input) await git(repo, ["update-index", "--add", "-z", "--stdin"], { input });
}

/** The files as they are, committed or not, as a commit in the user's repository. Their index is left alone. */
export async function snapshotOf({ dir, gitDir }: Worktree): Promise<{ commit: string; tree: string }> {
  const [index, copy] = [join(gitDir, "index"), join(gitDir, `fleet-index-${process.pid}`)];
  const identity = {
    GIT_AUTHOR_NAME: "user",
    GIT_AUTHOR_EMAIL: "",
    GIT_COMMITTER_NAME: "user",
    GIT_COMMITTER_EMAIL: "",
  };
  const repo = { dir, env: { ...userRepo(dir).env, ...identity, GIT_INDEX_FILE: copy } };
  try {
    // git needs the index's own timestamp to notice an edit made in the second of the checkout.
    copyFileSync(index, copy);
    utimesSync(copy, statSync(index).atime, statSync(index).mtime);
    await stageAll(repo);
    const tree = await git(repo, ["write-tree"]);
    return {
      tree,
      commit: await git(repo, ["commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "The user's own fix", tree]),
    };
  } finally {
    rmSync(copy, { force: true });
  }
}

/** Makes a detached worktree, or brings an earlier one up to date if it has nothing of the user's in it. */
export async function checkOut(
  place: Place,
  dir: string,
  commit: string,
  origin: Origin,
  earlier?: Worktree,
): Promise<void> {
  const repo = userRepo(place.root);
  if (earlier && (await snapshotOf(earlier)).tree !== earlier.origin.tree) {
    const submit =
      typeof origin.subject === "number" ? `Send them with \`fleet task submit ${origin.subject}\`, or make` : "Make";
    throw new FleetError(
      `${dir} has changes of yours, so it was left as it is\n${submit} another checkout with --dir.`,
    );
  }
  await fetchLocal(repo, place.upstream, [commit]);
  if (earlier) {
    // What is there has all been submitted, and staging it lets git remove the files that are gone.
    await stageAll(userRepo(dir));
    await git(userRepo(dir), ["checkout", "--quiet", "--force", "--detach", commit]);
  } else await git(repo, ["worktree", "add", "--quiet", "--force", "--detach", dir, commit]);
  writeOrigin(await gitDirOf(dir), origin);
}
