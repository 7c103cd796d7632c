import { readBoard } from "../board/read.ts";
import type { Board, Task } from "../board/types.ts";
import { listBriefs } from "../config/briefs.ts";
import { type Place, placeAt } from "../config/place.ts";
import { readSettings } from "../config/settings.ts";
import { usageError } from "../errors.ts";
import { findCheckout } from "../git/checkout.ts";
import { ownRepo } from "../git/run.ts";

export interface Context {
  place: Place;
  board: Board;
  /** The current project's name. In a fresh clone it is not on the board yet. */
  project: string;
}

export async function findPlace(): Promise<Place> {
  const { root, commonDir } = await findCheckout(process.cwd());
  return placeAt(root, commonDir);
}

export async function loadContext(): Promise<Context> {
  const place = await findPlace();
  const board = await readBoard(ownRepo(place.upstream));
  const chosen = readSettings(place).project;
  const known = board.projects.size > 0 ? [...board.projects.keys()] : listBriefs(place);
  const project = known.find((name) => name === chosen) ?? (known.length === 1 ? known[0] : undefined);
  if (project) return { place, board, project };
  if (known.length === 0) throw usageError("this repository has no fleet project yet\nSet one up with: fleet new NAME");
  throw usageError(`this repository has several projects: ${known.join(", ")}\nChoose one with: fleet new NAME`);
}

export function findTask(board: Board, typed: string): Task {
  const task = /^#?\d+$/.test(typed) ? board.tasks.get(Number(typed.replace("#", ""))) : undefined;
  if (task) return task;
  throw usageError(`there is no task ${typed}\nTo see their ids, run: fleet task list`);
}

export function tasksOf({ board, project }: Context): Task[] {
  return [...board.tasks.values()].filter((task) => task.is.project === project).sort((a, b) => a.is.id - b.is.id);
}
