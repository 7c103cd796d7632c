import { projectOf, refuseUnless, settledLine, taskOf, tipOf } from "./board.ts";
import { examOfTrial, failures, reusableEvidence } from "./checks.ts";
import type { MoveOf } from "./moves.ts";
import type { Board, Changes, CheckResult, Evidence, Project } from "./types.ts";

// Before anything lands, exactly that has passed every check.

export function trial(board: Board, { project: name, base, entries }: MoveOf<"trial">): Changes {
  const before = projectOf(board, name);
  const line = settledLine(before);
  refuseUnless(line?.base.commit === base && entries.length > 0, "integration has changed meanwhile");
  const waiting = new Set(line.entries.map((entry) => entry.task));
  for (const { task, from } of entries) {
    const { is, work } = taskOf(board, task);
    const inOrder = !is.depends.some((id) => waiting.has(id)) && waiting.delete(task);
    refuseUnless(inOrder && work?.commit === from, `task ${task} is not done, or lacks a task that it depends on`);
  }
  // An earlier trial that is still being checked gives way.
  const superseded = before.candidate?.trial;
  const project = { ...before, candidate: superseded ? undefined : before.candidate };
  const evidence = reusableEvidence(
    board,
    project,
    tipOf({ ...line, entries }),
    entries,
    examOfTrial(board, project, line, entries),
  );
  return {
    summary: `ask to land ${entries.map((entry) => entry.task).join(", ")}`,
    projects: [{ ...project, trial: { base, entries, evidence } }],
    unlock: superseded ? [name] : [],
  };
}

/** What stands in the way of landing the trial. Undefined until it has been checked. */
export function trialFailures(board: Board, project: Project): CheckResult[] | undefined {
  const line = settledLine(project);
  const { entries = [], evidence } = project.trial ?? {};
  return line && evidence && failures(evidence, examOfTrial(board, project, line, entries).excused);
}

export function concludeTrial(board: Board, before: Project, evidence: Evidence): Changes {
  const project = { ...before, candidate: undefined, trial: before.trial && { ...before.trial, evidence } };
  return {
    summary: `check what is to land: ${trialFailures(board, project)?.length ? "failed" : "passed"}`,
    projects: [project],
  };
}
