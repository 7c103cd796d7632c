import { LONGEST_WAIT_MS } from "../link/protocol.ts";

/** 30 s, 60 s, 90 s ... up to 5 min. The controller ends a wait as soon as there is work. */
export function nextWait(lastMs: number): number {
  return Math.min(lastMs + 30_000, LONGEST_WAIT_MS);
}
