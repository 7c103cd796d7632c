import type * as z from "zod";
import type { Run } from "../../link/protocol.ts";
import type { ThinkingRole } from "../../link/results.ts";
import type { Environment } from "../environment.ts";
import type { Finished } from "../processes.ts";

export interface Invocation extends Environment, Omit<Run, "cli"> {
  role: ThinkingRole;
  /** Takes readable lines about what the agent is doing. */
  show: (line: string) => void;
}

export interface Answer {
  finished: Finished;
  /** Why the run failed, in the CLI's own words. */
  error?: string;
  /** Not yet validated. Undefined when the run gave none. */
  result?: unknown;
  /** The model's last words. */
  text?: string;
}

/** The value of a JSON text if it fits the schema. CLIs print many events that fleet has no use for. */
export function parseJson<Schema extends z.ZodType>(schema: Schema, json: string): z.output<Schema> | undefined {
  try {
    return schema.safeParse(JSON.parse(json)).data;
  } catch {
    return undefined;
  }
}
