import { count } from "../text.ts";
import { growingLine, projectOf, refuseUnless, taskOf, tasksIn, tipOf } from "./board.ts";
import { covers, examOfCandidate, failures, setupFailure } from "./checks.ts";
import type { MoveOf } from "./moves.ts";
import { describeFeedback, sendBack, unseatDependents } from "./returns.ts";
import type { Board, Changes, Entry, Evidence, Feedback, Line, Project, Task } from "./types.ts";

/** What the merge queue should do next for a project. */
export type QueueStep = { step: "check-base" | "adopt"; line: Line } | { step: "replay"; line: Line; tasks: Task[] };

/** The tasks that may join the growing line, in order. Each has all that it depends on beneath it or before it. */
function inLineFor(board: Board, project: Project, line: Line): Task[] {
  const present = new Set(line.entries.map((entry) => entry.task));
  const waiting = project.rebuild
    ? (project.integration?.entries ?? [])
        .map(({ task }) => taskOf(board, task))
        .filter(({ state }) => state === "done")
    : tasksIn(board, "merge").filter((task) => task.is.project === project.name);
  return waiting.filter((task) => {
    if (present.has(task.is.id) || !task.is.depends.every((id) => present.has(id) || needsNoEntry(board, id)))
      return false;
    present.add(task.is.id);
    return true;
  });
}

function needsNoEntry(board: Board, id: number): boolean {
  const { state, is } = taskOf(board, id);
  return state === "landed" || (state === "done" && is.kind !== "build");
}

export function nextStep(board: Board, project: Project): QueueStep | undefined {
  const line = growingLine(project);
  if (!line || !project.terms || project.candidate || project.halted) return undefined;
  if (!line.evidence) return { step: "check-base", line };
  const waiting = inLineFor(board, project, line);
  if (waiting.length === 0) return project.rebuild && { step: "adopt", line };
  const suspects = waiting.filter((task) => project.suspects.includes(task.is.id)).length;
  return { step: "replay", line, tasks: suspects > 0 ? waiting.slice(0, Math.ceil(suspects / 2)) : waiting };
}

/** Starts a line afresh on a base. Whatever was being checked for the old one no longer counts. */
export function restart(project: Project, base = growingLine(project)?.base): Pick<Changes, "projects" | "unlock"> {
  const rebuild = base && { base, entries: [], red: [] };
  return {
    projects: [{ ...project, rebuild, candidate: undefined, suspects: [], halted: undefined }],
    unlock: [project.name],
  };
}

function withLine(project: Project, line: Line): Project {
  return { ...project, candidate: undefined, ...(project.rebuild ? { rebuild: line } : { integration: line }) };
}

function turnAway(board: Board, task: Task, feedback: Feedback): Changes {
  return {
    summary: `return ${task.is.id}: ${describeFeedback(feedback)}`,
    tasks: [sendBack(board, task, feedback), ...unseatDependents(board, task)],
  };
}

/** The only place where a line grows (invariants 2 and 4). */
export function judgeCandidate(board: Board, project: Project, entries: Entry[], evidence: Evidence): Changes {
  const line = growingLine(project);
  refuseUnless(line, "the project has no base yet");
  const failing = setupFailure(evidence) ? [] : failures(evidence).map((result) => result.command);
  const [first, ...rest] = entries.map((entry) => taskOf(board, entry.task));
  if (!first) {
    const red = failing.length > 0 && `${count(failing.length, "check")} known red`;
    const found = setupFailure(evidence) ? "setup fails" : red || (evidence.results.length > 0 ? "green" : "unchecked");
    return {
      summary: `check ${project.base}: ${found}`,
      projects: [withLine(project, { ...line, evidence, red: failing })],
    };
  }

  const ids = entries.map((entry) => entry.task);
  const halted = project.rebuild && setupFailure(line.evidence) && setupFailure(evidence);
  if (halted) {
    // With the tasks or without them: an outage or a wrong setup line, which is no reason to send done work back.
    return { summary: `halt ${project.name}: setup fails`, projects: [{ ...project, candidate: undefined, halted }] };
  }
  const failed = failures(evidence, examOfCandidate(board, project, line, entries).excused);
  if (failed.length > 0) {
    const after = { ...project, candidate: undefined, suspects: rest.length > 0 ? ids : [] };
    if (rest.length > 0) return { summary: `split ${ids.join(", ")}: red together`, projects: [after] };
    return { ...turnAway(board, first, { cause: "merge", notes: [], failed }), projects: [after] };
  }
  const red = line.red.filter((command) => failing.includes(command));
  const grown = withLine(project, { ...line, entries: [...line.entries, ...entries], evidence, red });
  return {
    summary: `merge ${ids.join(", ")}`,
    projects: [{ ...grown, suspects: project.suspects.filter((id) => !ids.includes(id)) }],
    tasks: [first, ...rest].map((task) => ({ ...task, state: "done", contested: undefined, feedback: undefined })),
  };
}

/** Passing evidence that the board already holds for this tree, these checks and this rig. */
function reusableEvidence(board: Board, project: Project, line: Line, entries: Entry[]): Evidence | undefined {
  const tip = tipOf({ ...line, entries: [...line.entries, ...entries] });
  const { checks, excused } = examOfCandidate(board, project, line, entries);
  const { rig = "", setup } = project.terms ?? {};
  if (checks.length === 0 && !setup) return { ...tip, rig, results: [] };
  const known = [project.integration?.evidence, ...entries.map((entry) => taskOf(board, entry.task).evidence)];
  const same = known.find(
    (evidence) =>
      evidence?.tree === tip.tree &&
      evidence.rig === rig &&
      covers(evidence, checks) &&
      failures(evidence, excused).length === 0,
  );
  return same && { ...same, ...tip, results: same.results.filter((result) => checks.includes(result.command)) };
}

function stepOnto(board: Board, project: Project, onto?: string): QueueStep & { tasks: Task[] } {
  const step = nextStep(board, project);
  refuseUnless(step && (onto === undefined || tipOf(step.line).commit === onto), "the merge queue has moved on");
  return { tasks: [], ...step };
}

export function propose(board: Board, move: MoveOf<"propose">): Changes {
  const project = projectOf(board, move.project);
  const { step, line } = stepOnto(board, project, move.onto);
  refuseUnless(step === (move.entries.length > 0 ? "replay" : "check-base"), "the merge queue has moved on");
  const allowed = new Set(inLineFor(board, project, line).map((task) => task.is.id));
  for (const { task: id, from } of move.entries) {
    const { is, work, evidence, verdict } = taskOf(board, id);
    refuseUnless(!is.depends.some((other) => allowed.has(other)) && allowed.delete(id), `task ${id} may not merge yet`);
    refuseUnless(
      work?.commit === from && evidence?.commit === from && verdict?.commit === from && verdict.verdict === "pass",
      `task ${id} has no evidence and pass for ${from}`,
    );
  }
  const entries = move.entries.map(({ task, commit, tree }) => ({ task, commit, tree }));
  const evidence = reusableEvidence(board, project, line, entries);
  if (evidence) return judgeCandidate(board, project, entries, evidence);
  return {
    summary: `queue ${entries.map((entry) => entry.task).join(", ") || project.base} for checking`,
    projects: [{ ...project, candidate: { entries, crashes: 0 } }],
  };
}

function queued(board: Board, id: number, onto?: string): Task {
  const task = taskOf(board, id);
  refuseUnless(
    stepOnto(board, projectOf(board, task.is.project), onto).tasks.includes(task),
    `task ${id} is not queued`,
  );
  return task;
}

export function conflict(board: Board, { task, onto, files }: MoveOf<"conflict">): Changes {
  const changes = turnAway(board, queued(board, task, onto), { cause: "conflict", notes: files, failed: [] });
  return {
    ...changes,
    tasks: changes.tasks?.map((each) => (each.is.id === task ? { ...each, contested: files } : each)),
  };
}

export function absorb(board: Board, move: MoveOf<"absorb">): Changes {
  const task = queued(board, move.task, move.onto);
  return { summary: `land ${move.task}: the base already has this change`, tasks: [{ ...task, state: "landed" }] };
}

export function adopt(board: Board, move: MoveOf<"adopt">): Changes {
  const project = projectOf(board, move.project);
  const { step, line } = stepOnto(board, project);
  refuseUnless(step === "adopt", "the rebuild is not finished");
  return {
    summary: `integrate ${project.name} on ${project.base} at ${line.base.commit.slice(0, 8)}`,
    projects: [{ ...project, integration: line, rebuild: undefined }],
  };
}
