import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { MESSAGE_LIMIT_BYTES } from "../../link/protocol.ts";
import { runCommand } from "../processes.ts";
import type { Answer, Invocation } from "./adapter.ts";

function readResult(path: string): Pick<Answer, "result" | "error"> {
  const file = statSync(path, { throwIfNoEntry: false });
  if (!file) return {};
  if (!file.isFile() || file.size > MESSAGE_LIMIT_BYTES / 2)
    return { error: "$FLEET_RESULT is not a file of at most 4 MB" };
  const json = new TextDecoder().decode(readFileSync(path));
  try {
    return json.trim() ? { result: JSON.parse(json) } : {};
  } catch (error) {
    return { error: `$FLEET_RESULT is not JSON: ${(error as Error).message}` };
  }
}

export async function runShellLine(line: string, run: Invocation): Promise<Answer> {
  const resultFile = join(run.scratch, "result.json");
  const finished = await runCommand({
    ...run,
    argv: ["sh", "-c", line],
    env: { ...run.env, FLEET_ROUND: String(run.round), FLEET_RESULT: resultFile },
    input: `${run.instructions}\n\n${run.prompt}\n`,
    onStdout: run.show,
    onStderr: run.show,
  });
  return { finished, ...(finished.exit === 0 ? readResult(resultFile) : {}) };
}
