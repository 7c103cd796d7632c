import { describeFeedback } from "../board/returns.ts";
import type { CheckResult, Evidence, Task } from "../board/types.ts";
import developer from "./prompts/developer.md";
import planner from "./prompts/planner.md";
import reviewer from "./prompts/reviewer.md";

const ROLE_PROMPTS = { planner, developer, reviewer };
export const DIFF_LIMIT = 120_000;

type Part = string | false | undefined;

const join = (...parts: Part[]) => parts.filter(Boolean).join("\n\n");
const section = (title: string, body: Part) => body && `## ${title}\n\n${body}`;

/** A fence longer than any run of backticks inside it, so that the data cannot close it. */
export function fence(data: string): string {
  const longest = (data.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const ticks = "`".repeat(longest + 1);
  return `${ticks}\n${data.trimEnd()}\n${ticks}`;
}

const showResult = ({ command, exit, output }: CheckResult) =>
  fence(`$ ${command}\n${output.trimEnd()}\n[exit code ${exit}]`);

function showChecks(checks: string[], excused: string[]): string {
  if (checks.length === 0) return "There are none.";
  return fence(
    checks
      .map((command) => (excused.includes(command) ? `${command}    # already fails on the base` : command))
      .join("\n"),
  );
}

/** Fixed words come first: Claude Code would run a prompt that starts with a slash as a command. */
const showTask = ({ is, requests = [] }: Task) =>
  join(
    `# Task ${is.id}: ${is.title}`,
    is.text,
    section("What the user asked for later, which comes before the above", requests.join("\n\n")),
  );
const showFailure = ({ lastFailure }: Task) => section("Why the last run failed", lastFailure && fence(lastFailure));

export function instructionsFor(role: keyof typeof ROLE_PROMPTS, rules: string): string {
  return join(ROLE_PROMPTS[role].trim(), section("The repository's rules, from its base branch", rules));
}

export interface PlanContext {
  existing: Task[];
  checks: string[];
  /** What fails on integration today. */
  failing: CheckResult[];
}

export function planPrompt(task: Task, { existing, checks, failing }: PlanContext): string {
  return join(
    showTask(task),
    section("The project's checks", showChecks(checks, [])),
    section("Failing today", failing.map(showResult).join("\n\n")),
    section("Already on the board", existing.map(({ is, state }) => `- ${is.id} (${state}): ${is.title}`).join("\n")),
    showFailure(task),
  );
}

export interface BuildContext {
  checks: string[];
  excused: string[];
  /** Set when the working tree holds earlier work on this task: the commit that the work is based on. */
  since: string | undefined;
  conflicts: string[];
}

export function buildPrompt(task: Task, { checks, excused, since, conflicts }: BuildContext): string {
  const { feedback, checkpoint } = task;
  const details = feedback?.cause === "review" ? feedback.notes.map(fence) : (feedback?.failed.map(showResult) ?? []);
  const cause = feedback && describeFeedback(feedback.cause === "review" ? { ...feedback, notes: [] } : feedback);
  return join(
    showTask(task),
    section("Checks", showChecks(checks, excused)),
    section("Work so far", since && `The working tree holds earlier work on this task. See it with: git diff ${since}`),
    section("Why it came back", cause && join(`Last round, ${cause}.`, ...details)),
    section(
      "Conflicts to resolve",
      conflicts.length > 0 &&
        join(
          "Other work was merged meanwhile. In each conflict, the first side is that work and the second is this task's. Keep what both meant, and remove the markers. Where a file has no markers, one side deleted, moved or replaced it.",
          fence(conflicts.join("\n")),
        ),
    ),
    section("The last checkpoint", checkpoint && fence(checkpoint)),
    showFailure(task),
  );
}

function showEvidence(evidence: Evidence | undefined): string {
  const results = evidence?.results ?? [];
  if (results.length === 0) return "Unchecked: no check is configured, so nothing has tested this change.";
  const red = results.some(({ exit }) => exit !== 0);
  return join(red && "The checks that fail here already failed on the base.", ...results.map(showResult));
}

export function reviewPrompt(task: Task, diff: string): string {
  const { work, feedback } = task;
  const cut =
    diff.length > DIFF_LIMIT && `The diff is cut short here. Read all of it with: git diff ${work?.start} HEAD`;
  return join(
    showTask(task),
    section("Findings of the last review", feedback?.cause === "review" && feedback.notes.map(fence).join("\n\n")),
    section("The developer's summary and commit message", work && fence(join(work.summary, work.message))),
    section("Evidence", showEvidence(task.evidence)),
    section("The change", join(fence(diff.slice(0, DIFF_LIMIT)), cut)),
    showFailure(task),
  );
}
