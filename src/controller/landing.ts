import { lstatSync } from "node:fs";
import { join } from "node:path";
import { tipOf } from "../board/board.ts";
import type { Line, Project } from "../board/types.ts";
import type { Place } from "../config/place.ts";
import { FleetError } from "../errors.ts";
import { fetchLocal, worktreeOf } from "../git/checkout.ts";
import { changedFiles } from "../git/read.ts";
import { GitError, git, gitList, ownRepo, userRepo } from "../git/run.ts";
import { count, indent } from "../text.ts";
import { baseTip } from "./base.ts";

/** What `fleet close` is about to do to the user's repository. */
export interface Landing {
  branch: string;
  /** Where the branch is now. Undefined if it has no commits. */
  from: string | undefined;
  line: Line;
  /** The working tree that has the branch checked out. */
  worktree: string | undefined;
  files: string[];
}

export async function planLanding(place: Place, project: Project, line: Line): Promise<Landing> {
  const [from, worktree, files] = await Promise.all([
    baseTip(place, project),
    worktreeOf(userRepo(place.root), project.base),
    changedFiles(ownRepo(place.upstream), line.base.commit, tipOf(line).commit),
  ]);
  return { branch: project.base, from, line, worktree, files };
}

/** Uncommitted work in the way, ignored files included. git would refuse too, but this can be asked beforehand. */
export async function requireNoOverwrite({ worktree, files, line, from }: Landing): Promise<void> {
  if (!worktree) return;
  const repo = userRepo(worktree);
  const [status, tracked] = await Promise.all([
    gitList(repo, ["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no"]),
    from ? gitList(repo, ["ls-tree", "-r", "-t", "-z", "--name-only", line.base.commit]) : [],
  ]);
  const [edited, known] = [new Set(status.map((entry) => entry.slice(3))), new Set(tracked)];
  const exists = (file: string) => {
    try {
      return Boolean(lstatSync(join(worktree, file)));
    } catch {
      return false;
    }
  };
  const inTheWay = files.filter((file) => edited.has(file) || (!known.has(file) && exists(file)));
  if (inTheWay.length === 0) return;
  throw new FleetError(
    `cannot close: ${count(inTheWay.length, "file")} in your working tree would be overwritten\n${indent(inTheWay.slice(0, 20).join("\n"))}\nNothing was changed. Commit, stash or move them, then run: fleet close`,
  );
}

/** The commit to move the branch to. The task commits are made again if they must be signed, or be the first. */
async function importCommits(place: Place, { from, line }: Landing): Promise<string> {
  const repo = userRepo(place.root);
  await fetchLocal(repo, place.upstream, tipOf(line).commit);
  const signs = (await git(repo, ["config", "--type=bool", "--default=false", "commit.gpgsign"])) === "true";
  if (from && !signs) return tipOf(line).commit;
  let tip = from;
  for (const { commit, tree } of line.entries) {
    const shown = await git(ownRepo(place.upstream), ["show", "--no-patch", "--format=%an%x00%ae%x00%B", commit]);
    const [name, email, input] = shown.split("\0");
    const env = {
      GIT_AUTHOR_NAME: name,
      GIT_AUTHOR_EMAIL: email,
      GIT_COMMITTER_NAME: name,
      GIT_COMMITTER_EMAIL: email,
    };
    const args = ["commit-tree", ...(signs ? ["-S"] : []), ...(tip ? ["-p", tip] : []), tree];
    tip = await git({ ...repo, env: { ...repo.env, ...env } }, args, { input });
  }
  return tip as string;
}

/** Fast-forwards the branch, so either every task lands or none does. Gives its new tip. */
export async function land(place: Place, landing: Landing): Promise<string> {
  const { branch, worktree, from, line } = landing;
  try {
    const tip = await importCommits(place, landing);
    const now = await baseTip(place, { name: branch, base: branch });
    if (now !== from || (from && from !== line.base.commit)) {
      throw new FleetError(`cannot close: ${branch} has just moved\nNothing was changed. Run it again: fleet close`);
    }
    if (worktree) {
      const settings = ["-c", `branch.${branch}.mergeOptions=`];
      await git(userRepo(worktree), [
        ...settings,
        "merge",
        "--quiet",
        "--ff-only",
        "--no-autostash",
        "--no-overwrite-ignore",
        tip,
      ]);
    } else await fetchLocal(userRepo(place.root), ".", `${tip}:refs/heads/${branch}`);
    return tip;
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    throw new FleetError(
      `cannot close: git refused\n${indent(error.detail)}\nNothing was landed. Put that right, then run: fleet close`,
    );
  }
}
