import { Refusal, refuseUnless } from "../board/board.ts";
import { lockOf } from "../board/claims.ts";
import type { Actor, Ending, MoveOf } from "../board/moves.ts";
import type { Lock, Mind } from "../board/types.ts";
import { familyOf } from "../config/providers.ts";
import { changedFiles, pointAt } from "../git/read.ts";
import { unresolved } from "../git/replay.ts";
import type { Outcome, Report } from "../link/protocol.ts";
import type { Member } from "../roles/team.ts";
import type { Fleet } from "./fleet.ts";

// What a runner reports becomes a move here. Nothing in a report is taken on trust.

type Release = Pick<MoveOf<"release">, "cause" | "reason">;

/** The config, roles and briefs (invariant 5). In any letter case, as some file systems ignore it. */
const USERS_OWN = /^\.fleet(\/(?!docs\/)|$)/i;

function mindsSeen({ ledger }: Fleet, claim: string): Mind[] {
  return ledger.modelsOf(claim).map(({ provider, model }) => ({ family: familyOf(model, provider), model }));
}

async function end(fleet: Fleet, actor: Actor, { subject, claim }: Lock, ending: Ending): Promise<void> {
  await fleet.store.move(actor, { ...ending, subject, claim, seen: mindsSeen(fleet, claim) });
}

/** Gives a claim back, keeping whatever its holder pushed last. */
export async function release(fleet: Fleet, actor: Actor, lock: Lock, why: Release): Promise<void> {
  const pushed = fleet.store.pushed(lock.claim);
  const point = pushed ? await pointAt(fleet.store.upstream, pushed) : undefined;
  await end(fleet, actor, lock, {
    type: "release",
    ...why,
    saved: point?.tree === lock.start.tree ? undefined : point,
  });
}

async function handoff(
  { store }: Fleet,
  lock: Lock,
  commit: string,
  summary: string,
  message: string,
): Promise<Ending> {
  refuseUnless(store.pushed(lock.claim) === commit, "the commit that was handed off is not the one that was pushed");
  const [point, files, marked] = await Promise.all([
    pointAt(store.upstream, commit),
    changedFiles(store.upstream, lock.start.commit, commit),
    unresolved(store.upstream, { start: lock.start.commit, tree: commit }),
  ]);
  const forbidden = files.filter((file) => USERS_OWN.test(file));
  refuseUnless(forbidden.length === 0, `only the user may change ${forbidden.slice(0, 10).join(", ")}: undo that part`);
  refuseUnless(marked.length === 0, `conflict markers are left in ${marked.slice(0, 10).join(", ")}`);
  return { type: "handoff", point, files, summary, message };
}

function plan({ tasks }: Extract<Outcome, { type: "planner" }>["result"]): Ending {
  return {
    type: "plan",
    tasks: tasks.map(({ intent, acceptance, checks, ...task }) => ({
      ...task,
      checks: checks.filter((command) => command.trim()),
      text: [
        intent.trim(),
        ...(acceptance.length > 0 ? ["\n## Acceptance\n"] : []),
        ...acceptance.map((point) => `- ${point}`),
      ].join("\n"),
    })),
  };
}

async function endingOf(
  fleet: Fleet,
  lock: Lock,
  { commit, outcome }: Report,
  interruption: Release,
): Promise<Ending | Release> {
  switch (outcome.type) {
    case "planner":
      return plan(outcome.result);
    case "verifier":
      return { type: "evidence", commit, setup: outcome.setup, results: outcome.results };
    case "reviewer":
      return { type: "verdict", commit, ...outcome.result };
    case "developer": {
      const { outcome: cause, summary, message } = outcome.result;
      refuseUnless(lock.role === "developer", `a ${lock.role} cannot hand off work`);
      return cause === "done"
        ? handoff(fleet, lock, commit, summary, message)
        : { cause, reason: summary || "no reason was given" };
    }
    case "failed":
      return { cause: "failed", reason: outcome.reason };
    case "interrupted":
      return interruption;
  }
}

/** Ends the agent's claim as its report says. A result that the rules refuse counts as a failed run. */
export async function acceptReport(fleet: Fleet, member: Member, report: Report, interruption: Release): Promise<void> {
  const lock = lockOf(fleet.store.board, member.name);
  refuseUnless(lock?.claim === report.claim, "that claim is no longer held");
  const excuse = fleet.allowance.excuse(member, lock.claim, report.outcome.type === "failed");
  try {
    const ending = excuse ?? (await endingOf(fleet, lock, report, interruption));
    await ("type" in ending ? end(fleet, member, lock, ending) : release(fleet, member, lock, ending));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    await release(fleet, member, lock, { cause: "failed", reason: error.message });
  }
}
