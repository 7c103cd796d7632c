import * as z from "zod";

// What a run answers. Claude Code and Codex give these as structured output; a command writes them to $FLEET_RESULT.

const prose = z.string().max(100_000);
const lines = z.array(prose).max(200).default([]);

export const RESULTS = {
  planner: z.object({
    tasks: z.array(
      z.object({
        key: z.string().min(1),
        title: z.string().regex(/\S/),
        intent: prose,
        acceptance: lines,
        checks: lines,
        depends: lines,
      }),
    ),
  }),
  developer: z.object({
    outcome: z.enum(["done", "blocked", "checkpoint"]),
    summary: prose.default(""),
    message: prose.default(""),
  }),
  reviewer: z.object({ verdict: z.enum(["pass", "changes", "escalate"]), findings: lines }),
};

export type ThinkingRole = keyof typeof RESULTS;

/** The plain subset of JSON Schema that both CLIs and OpenAI's strict mode take. The runner checks the rest. */
export function resultSchema(role: ThinkingRole): string {
  const unsupported = ["$schema", "default", "minLength", "maxLength", "maxItems", "pattern"];
  return JSON.stringify(z.toJSONSchema(RESULTS[role]), (key, value) => (unsupported.includes(key) ? undefined : value));
}
