import { describeMinds, setupFailure } from "../board/checks.ts";
import { type PastMove, readHistory } from "../board/read.ts";
import { describeFeedback } from "../board/returns.ts";
import type { Task } from "../board/types.ts";
import { ownRepo } from "../git/run.ts";
import { Ledger, type RunUsage } from "../ledger/ledger.ts";
import { count, indent } from "../text.ts";
import { findTask, loadContext } from "./context.ts";
import { describeResult } from "./describe.ts";
import { dollars, say, sayJson, table } from "./output.ts";

const OUTPUT_LINES = 30;

function evidenceOf({ evidence }: Task): string | undefined {
  if (!evidence) return undefined;
  const setup = setupFailure(evidence);
  return (
    (setup ? [setup] : evidence.results).map((result) => describeResult(result, OUTPUT_LINES)).join("\n") ||
    "unchecked: there are no checks"
  );
}

function sections(task: Task, runs: RunUsage[], history: PastMove[]): [title: string, body: string | undefined][] {
  const { is, work, verdict, feedback } = task;
  const tokens = (run: RunUsage) => `${run.input + run.cacheRead + run.cacheWrite} tokens in, ${run.output} out`;
  const failedMerge =
    feedback?.cause === "merge" ? feedback.failed.map((result) => describeResult(result, OUTPUT_LINES)) : [];
  return [
    ["Blocked", task.blocked && `${task.blocked.reason}\nRun: fleet task retry ${is.id}, or: fleet task drop ${is.id}`],
    ["Intent", is.text],
    ["Asked for later", task.requests?.join("\n")],
    ["Depends on", is.depends.join(", ")],
    ["Checks", is.checks.join("\n")],
    ["Handed off", work && `${work.commit.slice(0, 12)} by ${describeMinds(task.writers)}\n${work.summary}`],
    ["Checkpoint", task.checkpoint],
    ["Evidence", evidenceOf(task)],
    [
      "Review",
      verdict &&
        [
          `${verdict.verdict}, by ${describeMinds(verdict.minds)}`,
          ...verdict.findings.map((finding) => `- ${finding}`),
        ].join("\n"),
    ],
    ["Last sent back", feedback && [describeFeedback(feedback), ...failedMerge].join("\n")],
    ["Last failed run", task.lastFailure],
    [
      "Model use",
      table(runs.map((run) => [run.agent, run.model, count(run.calls, "call"), tokens(run), dollars(run.usd)])),
    ],
    ["History", table(history.map(({ at, by, summary }) => [at.slice(0, 19).replace("T", " "), by, summary]))],
  ];
}

export async function showTask({ id, json }: { id: string; json?: boolean }): Promise<void> {
  const { place, board } = await loadContext();
  const task = findTask(board, id);
  const { is, ...progress } = task;
  const [runs, history] = [new Ledger(place).runsOf(is.id), await readHistory(ownRepo(place.upstream), is.id)];
  if (json) return sayJson({ ...is, ...progress, runs, history });
  say(`Task ${is.id}: ${is.title}`, "bold");
  say([task.state, `round ${task.round}`, board.locks.get(is.id)?.agent].filter(Boolean).join(", "));
  for (const [title, body] of sections(task, runs, history)) {
    if (!body) continue;
    say(`\n${title}`, "bold");
    say(indent(body));
  }
}
