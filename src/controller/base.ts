import { growingLine, taskOf } from "../board/board.ts";
import type { MoveOf } from "../board/moves.ts";
import type { Board, Project } from "../board/types.ts";
import type { Place } from "../config/place.ts";
import { usageError } from "../errors.ts";
import { currentBranch, fetchIntoOwn } from "../git/checkout.ts";
import { EditableTree, makeCommit } from "../git/objects.ts";
import { type Point, pointAt, resolve } from "../git/read.ts";
import { git, ownRepo, userRepo } from "../git/run.ts";

export interface BaseBranch {
  /** Undefined in a repository with no commits yet. */
  tip: string | undefined;
  remoteTracking: boolean;
}

export async function findBase(place: Place, { name, base }: Pick<Project, "name" | "base">): Promise<BaseBranch> {
  const repo = userRepo(place.root);
  const local = await resolve(repo, `refs/heads/${base}`);
  const tip = local ?? (await resolve(repo, `refs/remotes/${base}`));
  if (tip || (await currentBranch(repo)) === base) return { tip, remoteTracking: tip !== local };
  throw usageError(
    `the base branch of ${name}, "${base}", does not exist\nCreate or fetch it, or set \`base\` in .fleet/projects/${name}.md to one from: git branch --all`,
  );
}

/** The remote that a name such as `origin/main` belongs to, and the branch's name there. */
export async function remoteOf(place: Place, base: string): Promise<{ remote: string; branch: string } | undefined> {
  const remotes = (await git(userRepo(place.root), ["remote"])).split("\n").sort((a, b) => b.length - a.length);
  const remote = remotes.find((each) => each && base.startsWith(`${each}/`));
  return remote ? { remote, branch: base.slice(remote.length + 1) } : undefined;
}

/** Stands in for a base that has no commits. It never reaches the user's repository. */
async function emptyBase(place: Place): Promise<Point> {
  const upstream = ownRepo(place.upstream);
  const tree = await new EditableTree(upstream, []).write();
  return { tree, commit: await makeCommit(upstream, { tree, parents: [], message: "Empty start", date: new Date(0) }) };
}

async function fetchBase(place: Place, project: Project, tip: string): Promise<Point> {
  await fetchIntoOwn(place.upstream, place.root, [`+${tip}:refs/fleet/base/${project.name}`]);
  return pointAt(ownRepo(place.upstream), tip);
}

/**
 * The tasks that the base has taken in. It goes by trees, so that it also knows them signed, squashed or
 * merged by hand, and after a `fleet close` that was killed before it could say so.
 */
async function landedTasks(
  place: Place,
  board: Board,
  { integration, trial }: Project,
  base: Point,
): Promise<number[]> {
  if (!integration?.entries.length) return [];
  const log = await git(ownRepo(place.upstream), ["log", "--format=%T", `${integration.base.commit}..${base.commit}`]);
  const trees = new Set(log.split("\n"));
  return [integration.entries, trial?.entries ?? []]
    .flatMap((entries) => entries.slice(0, entries.findLastIndex((entry) => trees.has(entry.tree)) + 1))
    .filter(({ task, from }) => taskOf(board, task).work?.commit === from)
    .map((entry) => entry.task);
}

/** The move that brings the board up to date with the user's base branch, if it is behind. */
export async function baseMove(place: Place, board: Board, project: Project): Promise<MoveOf<"rebase"> | undefined> {
  const known = growingLine(project)?.base.commit;
  const { tip } = await findBase(place, project);
  if (tip && tip === known) return undefined;
  const base = tip ? await fetchBase(place, project, tip) : await emptyBase(place);
  if (base.commit === known) return undefined;
  return { type: "rebase", project: project.name, base, landed: await landedTasks(place, board, project, base) };
}
