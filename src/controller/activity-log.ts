import { appendFileSync, mkdirSync, renameSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import type { Place } from "../config/place.ts";

const ROTATE_BYTES = 32 * 1024 * 1024;

export const LogLine = z.object({
  at: z.number(),
  by: z.string(),
  display: z.string().optional(),
  tasks: z.array(z.number()),
  text: z.string(),
});
export type LogLine = z.infer<typeof LogLine>;

export const activityPath = (place: Place) => join(place.state, "logs/activity.jsonl");
export const olderActivityPath = (place: Place) => join(place.state, "logs/activity.1.jsonl");

/** What every agent and the board did, as one JSON object a line. */
export class ActivityLog {
  /** The display names of agents. */
  readonly names = new Map<string, string | undefined>();
  /** By agent: when it last gave a sign of life, and its last line. */
  readonly latest = new Map<string, { at: number; text?: string }>();
  private size: number;

  constructor(private readonly place: Place) {
    mkdirSync(dirname(activityPath(place)), { recursive: true });
    this.size = statSync(activityPath(place), { throwIfNoEntry: false })?.size ?? 0;
  }

  stir(by: string, text = this.latest.get(by)?.text): void {
    this.latest.set(by, { at: Date.now(), text });
  }

  write(by: string, text: string, tasks: number[] = []): void {
    this.stir(by, text);
    const line = `${JSON.stringify({ at: Date.now(), by, display: this.names.get(by), tasks, text } satisfies LogLine)}\n`;
    try {
      if (this.size > ROTATE_BYTES) {
        this.size = 0;
        renameSync(activityPath(this.place), olderActivityPath(this.place));
      }
      appendFileSync(activityPath(this.place), line);
      this.size += line.length;
    } catch {
      // Work matters more than its log.
    }
  }
}
