import type { Place } from "../config/place.ts";
import { MOST_AGENTS } from "../config/roles.ts";
import { ask } from "../controller/socket.ts";
import type { Wishes } from "../controller/staffing.ts";
import { FleetError, usageError } from "../errors.ts";
import { findPlace } from "./context.ts";
import { say, slowly } from "./output.ts";

export function parseWishes(typed: string[]): Wishes {
  return typed.map((each) => {
    const [, role, sign, n] = /^(.+)=([+-]?)(\d+)$/.exec(each) ?? [];
    if (role && Number(n) <= MOST_AGENTS) return [role, Number(`${sign}${n}`), Boolean(sign)];
    throw usageError(`"${each}" is not ROLE=N, with N from 0 to ${MOST_AGENTS}\nFor example: developer=3`);
  });
}

/** False when no fleet runs. */
export async function scaleTo(place: Place, wishes: Wishes): Promise<boolean> {
  const scaled = await slowly("Starting or removing containers.", ask(place, "scale", { wishes }, say));
  for (const line of scaled?.lines ?? []) say(line);
  return scaled !== undefined;
}

export async function scale({ counts }: { counts: string[] }): Promise<void> {
  if (await scaleTo(await findPlace(), parseWishes(counts))) return;
  throw new FleetError(`the fleet is not running\nTo start it so, run: fleet start ${counts.join(" ")}`);
}
