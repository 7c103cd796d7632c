import * as z from "zod";
import type { Outcome, Run } from "../link/protocol.ts";
import { RESULTS, type ThinkingRole } from "../link/results.ts";
import type { Answer, Invocation } from "./adapters/adapter.ts";
import { runClaude } from "./adapters/claude.ts";
import { runCodex } from "./adapters/codex.ts";
import { runShellLine } from "./adapters/command.ts";

const REASON_LIMIT = 2_000;

export function failed(cause: unknown): Outcome {
  return {
    type: "failed",
    reason: (cause instanceof Error ? cause.message : String(cause)).trim().slice(0, REASON_LIMIT),
  };
}

/** A run counts only if it ended well and its result has the role's shape. Neither CLI makes sure of that. */
function outcomeOf(role: ThinkingRole, { finished, error, result, text = "" }: Answer): Outcome {
  if (finished.timedOut) return failed("the run reached its time limit");
  if (finished.exit !== 0) return failed(`exit code ${finished.exit}: ${error ?? finished.output.slice(-1_000)}`);
  if (error) return failed(error);
  if (result === undefined && role !== "developer") return failed(`the ${role} gave no result`);
  const parsed = RESULTS[role].safeParse(
    result === undefined ? { outcome: "done", summary: text.slice(0, 10_000) } : result,
  );
  if (!parsed.success) return failed(`the ${role}'s result is not valid:\n${z.prettifyError(parsed.error)}`);
  return { type: role, result: parsed.data } as Outcome;
}

export async function invoke(cli: Run["cli"], run: Invocation): Promise<Outcome> {
  const answer =
    cli.name === "command"
      ? runShellLine(cli.run, run)
      : (cli.name === "claude" ? runClaude : runCodex)(cli.model, run);
  return outcomeOf(run.role, await answer);
}
