import { growingLine } from "../board/board.ts";
import type { MoveOf } from "../board/moves.ts";
import type { Project } from "../board/types.ts";
import type { Place } from "../config/place.ts";
import { usageError } from "../errors.ts";
import { currentBranch, fetchLocal } from "../git/checkout.ts";
import { EditableTree, makeCommit } from "../git/objects.ts";
import { type Point, pointAt, resolve } from "../git/read.ts";
import { git, ownRepo, userRepo } from "../git/run.ts";

/** The tip of the user's base branch. Undefined in a repository with no commits yet. */
export async function baseTip(
  place: Place,
  { name, base }: Pick<Project, "name" | "base">,
): Promise<string | undefined> {
  const repo = userRepo(place.root);
  const tip = await resolve(repo, `refs/heads/${base}`);
  if (tip || (await currentBranch(repo)) === base) return tip;
  throw usageError(
    `the base branch of ${name}, "${base}", does not exist\nCreate it, or set \`base\` in .fleet/projects/${name}.md to one from: git branch`,
  );
}

/** Stands in for a base that has no commits. It never reaches the user's repository. */
async function emptyBase(place: Place): Promise<Point> {
  const upstream = ownRepo(place.upstream);
  const tree = await new EditableTree(upstream, []).write();
  return { tree, commit: await makeCommit(upstream, { tree, parents: [], message: "Empty start", date: new Date(0) }) };
}

async function fetchBase(place: Place, project: Project, tip: string): Promise<Point> {
  // With the user's settings, which may be what marks their repository as safe to read.
  const into = { dir: place.upstream, env: { ...userRepo(place.root).env, GIT_DIR: place.upstream } };
  await fetchLocal(into, place.root, `+${tip}:refs/fleet/base/${project.name}`, "--update-shallow");
  return pointAt(ownRepo(place.upstream), tip);
}

/**
 * The tasks that the base has taken in. It goes by trees, so that it also knows them signed, squashed or
 * merged by hand, and after a `fleet close` that was killed before it could say so.
 */
async function landedTasks(place: Place, { integration }: Project, base: Point): Promise<number[]> {
  if (!integration?.entries.length) return [];
  const log = await git(ownRepo(place.upstream), ["log", "--format=%T", `${integration.base.commit}..${base.commit}`]);
  const trees = new Set(log.split("\n"));
  const last = integration.entries.findLastIndex((entry) => trees.has(entry.tree));
  return integration.entries.slice(0, last + 1).map((entry) => entry.task);
}

/** The move that brings the board up to date with the user's base branch, if it is behind. */
export async function baseMove(place: Place, project: Project): Promise<MoveOf<"rebase"> | undefined> {
  const known = growingLine(project)?.base.commit;
  const tip = await baseTip(place, project);
  if (tip && tip === known) return undefined;
  const base = tip ? await fetchBase(place, project, tip) : await emptyBase(place);
  if (base.commit === known) return undefined;
  return { type: "rebase", project: project.name, base, landed: await landedTasks(place, project, base) };
}
