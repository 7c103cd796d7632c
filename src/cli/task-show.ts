import { describeMinds, setupFailure } from "../board/checks.ts";
import { type PastMove, readHistory } from "../board/read.ts";
import { describeFeedback } from "../board/returns.ts";
import { verdictsOn } from "../board/reviews.ts";
import type { Board, Task, Verdict } from "../board/types.ts";
import { blockedItem } from "../controller/inbox.ts";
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

const describeVerdict = ({ verdict, role, minds, findings }: Verdict) =>
  [
    `${verdict}, by ${describeMinds(minds)}${role && role !== "reviewer" ? ` as ${role}` : ""}`,
    ...findings.map((finding) => `- ${finding}`),
  ].join("\n");

function sections(
  board: Board,
  task: Task,
  runs: RunUsage[],
  history: PastMove[],
): [title: string, body: string | undefined][] {
  const { is, work, feedback } = task;
  const tokens = (run: RunUsage) => `${run.input + run.cacheRead + run.cacheWrite} tokens in, ${run.output} out`;
  const failedMerge =
    feedback?.cause === "merge" ? feedback.failed.map((result) => describeResult(result, OUTPUT_LINES)) : [];
  return [
    ["Blocked", task.blocked && `${task.blocked.reason}\nRun: ${blockedItem(board, task).commands.join("\n or: ")}`],
    ["Intent", is.text],
    ["Asked for later", task.requests?.join("\n")],
    ["Replies", task.replies?.map(({ to, text }) => `${indent(to, "| ")}\n${text}`).join("\n")],
    ["Answer", task.answer ?? (is.kind === "ask" ? board.tasks.get(task.filed?.[0] ?? 0)?.answer : undefined)],
    ["Filed by", task.origin?.toString()],
    ["Filed", task.filed?.join(", ")],
    ["Role", is.role],
    ["Scope", is.scope?.join("\n")],
    ["Depends on", is.depends.join(", ")],
    ["Checks", is.checks.join("\n")],
    ["Checks that passed without its change", task.passedBefore?.join("\n")],
    ["After-merge checks", is.after?.join("\n")],
    ["Handed off", work && `${work.commit.slice(0, 12)} by ${describeMinds(task.writers)}\n${work.summary}`],
    ["Checkpoint", task.checkpoint],
    ["Evidence", evidenceOf(task)],
    ["Review", verdictsOn(task).map(describeVerdict).join("\n")],
    ["Last result refused", task.rejected?.problems.join("\n")],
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
  for (const [title, body] of sections(board, task, runs, history)) {
    if (!body) continue;
    say(`\n${title}`, "bold");
    say(indent(body));
  }
}
