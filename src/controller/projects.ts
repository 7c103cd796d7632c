import { isDeepStrictEqual } from "node:util";
import { growingLine, projectOf, tasksIn, UNFINISHED } from "../board/board.ts";
import { setupFailure } from "../board/checks.ts";
import { briefPrint } from "../board/steering.ts";
import type { Terms } from "../board/types.ts";
import { briefFile, readBrief } from "../config/briefs.ts";
import type { Config } from "../config/config.ts";
import type { Brief } from "../config/markdown.ts";
import { readSettings } from "../config/settings.ts";
import type { Team } from "../roles/team.ts";
import { fingerprint } from "../text.ts";
import { baseMove } from "./base.ts";
import type { Fleet } from "./fleet.ts";

/** The part of a project's terms that the user's files decide alone. */
export function writtenTerms(config: Config, brief: Brief | undefined): Pick<Terms, "setup" | "checks" | "env"> {
  return { setup: config.setup, checks: brief?.checks ?? config.checks, env: fingerprint(config.env) };
}

export function meets(terms: Terms | undefined, wanted: Partial<Terms>): boolean {
  return Object.entries(wanted).every(([key, value]) => isDeepStrictEqual(terms?.[key as keyof Terms], value));
}

/** Brings the board up to date with the user's briefs, config and base branches. Gives what the user should hear. */
export async function syncProjects(fleet: Fleet, team: Team, image: string, planning: boolean): Promise<string[]> {
  const { place, config, store, network } = fleet;
  const { project: current, allow } = readSettings(place);
  const busy = new Set(tasksIn(store.board, ...UNFINISHED, "done").map((task) => task.is.project));
  const hasPlanner = team.members.some((member) => member.role === "planner");
  const notes: string[] = [];
  network.reload();

  for (const name of [...store.board.projects.keys()].filter((each) => each === current || busy.has(each))) {
    const project = () => projectOf(store.board, name);
    const brief = readBrief(place, name);
    const wanted = { ...project(), base: brief?.base ?? project().base };
    const moved = await baseMove(place, wanted);
    if (wanted.base !== project().base)
      await store.move("controller", { type: "open", project: name, base: wanted.base });

    const written = writtenTerms(config, brief);
    const rig = fingerprint(written.setup, written.env, image, allow);
    const terms = { ...written, rig, independence: team.independence, rounds: config.review.rounds };
    if (moved) await store.move("controller", moved);
    if (!meets(project().terms, terms)) await store.move("controller", { type: "terms", project: name, terms });

    // The cause may have been a passing one, such as a registry that was down.
    const line = growingLine(project());
    if (line && (project().halted || setupFailure(line.evidence))) {
      await store.move("controller", { type: "rebase", project: name, base: line.base, landed: [] });
    }

    if (!planning) continue;
    if (brief?.text && briefPrint(brief.text) !== project().planned) {
      if (hasPlanner) await store.move("controller", { type: "brief", project: name, brief: brief.text });
      else notes.push(`${briefFile(name)} is not planned: the team has no planner.`);
    } else if (!busy.has(name)) {
      notes.push(
        `${name} has nothing to do yet. Write ${briefFile(name)} and run \`fleet start\` again, or run: fleet task add -m "..."`,
      );
    }
    if (terms.checks.length === 0)
      notes.push(
        `${name} has no checks, so a task without its own merges unchecked. Add \`checks\` to .fleet/config.yaml.`,
      );
  }
  return notes;
}
