import { rmSync } from "node:fs";
import { projectOf } from "../board/board.ts";
import { describeEnvironment } from "../board/new-tasks.ts";
import type { Board, Environment, Task } from "../board/types.ts";
import { briefFile, readBrief } from "../config/briefs.ts";
import { CONFIG_FILE, parseConfig } from "../config/config.ts";
import { fleetPath, type Place } from "../config/place.ts";
import { configWith } from "../config/proposal.ts";
import { readSettings, updateSettings } from "../config/settings.ts";
import { readBase } from "../controller/base.ts";
import { ask } from "../controller/socket.ts";
import { submit } from "../controller/writer.ts";
import { FleetError, usageError } from "../errors.ts";
import { readIfPresent, writeWhole } from "../files.ts";
import { gitList, ownRepo } from "../git/run.ts";
import { indent } from "../text.ts";
import { say } from "./output.ts";

const NO_CODE = /^(\.|(readme|licen[sc]e|copying|notice)\b|.*\.md$)/i;

/** Writes a proposed environment into the user's files, and has a running fleet take it up. All of that happens, or none. */
export async function approveEnvironment(place: Place, board: Board, { is, ...task }: Task): Promise<void> {
  const environment = task.environment as Environment;
  const overridden = readBrief(place, is.project)?.checks?.map(({ run }) => run);
  if (overridden && environment.checks.some((command) => !overridden.includes(command))) {
    throw usageError(
      `${briefFile(is.project)} has its own \`checks\`, so those of the environment would never run\nNothing was changed. Add them there or take that key out, then run: fleet go ${is.id}`,
    );
  }
  const base = await readBase(place, projectOf(board, is.project));
  const blank = (await gitList(ownRepo(place.upstream), ["ls-tree", "-z", "--name-only", base.commit])).every((name) =>
    NO_CODE.test(name),
  );
  const path = fleetPath(place, "config.yaml");
  const [before, { allow }] = [readIfPresent(path), readSettings(place)];
  const after = configWith(before ?? "", environment);
  parseConfig(after);

  writeWhole(path, after);
  updateSettings(place, { allow: [...new Set([...allow, ...environment.hosts])] });
  try {
    if ((await ask(place, "agents", {}))?.mode === "team") await ask(place, "refurnish", { project: is.project }, say);
  } catch (error) {
    if (before === undefined) rmSync(path);
    else writeWhole(path, before);
    updateSettings(place, { allow });
    if (!(error instanceof FleetError)) throw error;
    const next = `To use another environment, write it in ${CONFIG_FILE}, then run: fleet stop && fleet task drop ${is.id} && fleet start`;
    throw new FleetError(
      `${error.message.replace(/\n[^\n]*$/, "")}\nYour files are as they were. ${next}`,
      error.exitCode,
    );
  }
  await submit(place, { type: "furnish", task: is.id, blank });
  say(
    `The environment is in ${CONFIG_FILE}${environment.hosts.length > 0 ? ", and its hosts in your allow-list" : ""}:`,
  );
  say(indent(describeEnvironment(environment).join("\n")));
}
