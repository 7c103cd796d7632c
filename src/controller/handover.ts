import type { Entry } from "../board/types.ts";
import type { Place } from "../config/place.ts";
import { fetchLocal } from "../git/checkout.ts";
import { git, ownRepo, userRepo } from "../git/run.ts";
import { type Authorship, readAuthorship } from "./stack.ts";

/**
 * Copies stacks of task commits into the user's repository, and gives the tip of each there. No ref moves.
 * The commits are made again if the user signs, or if there is no `base` commit for them to stand on.
 */
export async function handOver(place: Place, base: string | undefined, stacks: Entry[][]): Promise<string[]> {
  const repo = userRepo(place.root);
  const tips = stacks.map((entries) => entries.at(-1)?.commit ?? "");
  await fetchLocal(repo, place.upstream, tips);
  const signs = (await git(repo, ["config", "--type=bool", "--default=false", "commit.gpgsign"])) === "true";
  if (base && !signs) return tips;

  const authorship = await readAuthorship(ownRepo(place.upstream), [
    ...new Set(stacks.flat().map((entry) => entry.commit)),
  ]);
  const remade = new Map<string, string>();
  for (const entries of stacks) {
    let parent = base;
    for (const { commit, tree } of entries) {
      const {
        author: { name, email },
        message,
      } = authorship.get(commit) as Authorship;
      const env = {
        ...repo.env,
        GIT_AUTHOR_NAME: name,
        GIT_AUTHOR_EMAIL: email,
        GIT_COMMITTER_NAME: name,
        GIT_COMMITTER_EMAIL: email,
      };
      const args = ["commit-tree", ...(signs ? ["-S"] : []), ...(parent ? ["-p", parent] : []), tree];
      parent = remade.get(commit) ?? (await git({ ...repo, env }, args, { input: message }));
      remade.set(commit, parent);
    }
  }
  return tips.map((tip) => remade.get(tip) ?? "");
}
