import { usageError } from "../errors.ts";
import type { Person } from "./objects.ts";
import { GitError, git, gitList, type Repo, userRepo } from "./run.ts";

export interface Checkout {
  root: string;
  /** The git folder that all of the repository's worktrees share. */
  commonDir: string;
}

async function requireRecentGit(repo: Repo): Promise<void> {
  const version = await git(repo, ["--version"]);
  const [major = 0, minor = 0] = (version.match(/\d+/g) ?? []).map(Number);
  if (major > 2 || (major === 2 && minor >= 38)) return;
  throw usageError(
    `${version} is too old: fleet needs git 2.38 or later\nUpgrade git, then check it with: git --version`,
  );
}

export async function findCheckout(cwd: string): Promise<Checkout> {
  const repo = userRepo(cwd);
  const args = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-object-format"];
  const [recent, found] = await Promise.allSettled([requireRecentGit(repo), git(repo, args)]);
  if (recent.status === "rejected") throw recent.reason;
  if (found.status === "rejected") {
    if (!(found.reason instanceof GitError) || !/not a git repository|work tree/.test(found.reason.detail)) {
      throw found.reason;
    }
    throw usageError(`${cwd} is not inside a git repository's working tree\nGo to your repository, or run: git init`);
  }
  const [root = "", commonDir = "", objectFormat] = found.value.split("\n");
  if (objectFormat !== "sha1") {
    throw usageError(`this repository uses ${objectFormat} object ids, and fleet works with sha1 repositories only`);
  }
  return { root, commonDir };
}

export async function currentBranch(repo: Repo): Promise<string | undefined> {
  return (await git(repo, ["branch", "--show-current"])) || undefined;
}

/** Who git would name as the author of the user's next commit. */
export async function userIdentity(repo: Repo): Promise<Person | undefined> {
  const [, name, email] =
    (await git(repo, ["var", "GIT_AUTHOR_IDENT"], { answers: [128] })).match(/^(.*) <(.*)>/) ?? [];
  return name && email ? { name, email } : undefined;
}

/** The working tree that has a branch checked out, if any has. */
export async function worktreeOf(repo: Repo, branch: string): Promise<string | undefined> {
  const fields = await gitList(repo, ["worktree", "list", "--porcelain", "-z"]);
  const before = fields.slice(0, fields.indexOf(`branch refs/heads/${branch}`) + 1);
  return before.findLast((field) => field.startsWith("worktree "))?.slice("worktree ".length);
}

/** `git fetch` between two repositories on this machine. It writes only the refs that it is told to, and runs no hook. */
export async function fetchLocal(into: Repo, from: string, refspec: string, ...more: string[]): Promise<void> {
  const settings = ["core.hooksPath=/dev/null", "protocol.file.allow=always", "protocol.version=2"];
  const flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance"];
  await git(into, [...settings.flatMap((setting) => ["-c", setting]), "fetch", ...flags, ...more, from, refspec]);
}
