import type { Board } from "../board/types.ts";
import { readBrief } from "../config/briefs.ts";
import type { Place } from "../config/place.ts";
import { readSettings, updateSettings } from "../config/settings.ts";
import { submit } from "../controller/writer.ts";
import { usageError } from "../errors.ts";
import { currentBranch } from "../git/checkout.ts";
import { userRepo } from "../git/run.ts";

/** Puts a project on the board if it is not there or was closed. Gives its base branch. */
export async function openProject(place: Place, board: Board, project: string): Promise<string> {
  const known = board.projects.get(project)?.base;
  const base = readBrief(place, project)?.base ?? known ?? (await currentBranch(userRepo(place.root)));
  if (!base)
    throw usageError("no branch is checked out, so there is none to merge into\nCheck one out with: git switch BRANCH");
  if (!known || board.projects.get(project)?.closed) await submit(place, { type: "open", project, base });
  if (!readSettings(place).project) updateSettings(place, { project });
  return base;
}
