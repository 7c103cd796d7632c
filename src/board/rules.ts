import { refuseUnless } from "./board.ts";
import * as claims from "./claims.ts";
import type { Actor, Ending, Held, Move } from "./moves.ts";
import * as queue from "./queue.ts";
import * as steering from "./steering.ts";
import type { Board, Changes, Lock, RoleName } from "./types.ts";

const AGENTS = ["planner", "developer", "verifier", "reviewer"] as const;

/** Who may make each move (invariant 6). */
const RIGHTS: Record<Move["type"], readonly (RoleName | "user" | "controller")[]> = {
  open: ["user", "controller"],
  rebase: ["user", "controller"],
  add: ["user"],
  retry: ["user"],
  drop: ["user"],
  terms: ["controller"],
  brief: ["controller"],
  propose: ["controller"],
  conflict: ["controller"],
  absorb: ["controller"],
  adopt: ["controller"],
  claim: AGENTS,
  plan: ["planner"],
  handoff: ["developer"],
  evidence: ["verifier"],
  verdict: ["reviewer"],
  release: [...AGENTS, "controller"],
};

/** The lock that a move ends, if the actor still holds it (invariant 1). */
function heldLock(board: Board, actor: Actor, move: Held): Lock {
  const lock = board.locks.get(move.subject);
  const holder = typeof actor === "string" || (lock?.agent === actor.name && lock.role === actor.role);
  refuseUnless(lock?.claim === move.claim && holder, "that claim is no longer held");
  return lock;
}

function endClaim(board: Board, lock: Lock, move: Ending & Held): Changes {
  switch (move.type) {
    case "plan":
      return claims.plan(board, lock, move);
    case "handoff":
      return claims.handoff(board, lock, move);
    case "evidence":
      return claims.evidence(board, lock, move);
    case "verdict":
      return claims.verdict(board, lock, move);
    case "release":
      return claims.release(board, lock, move);
  }
}

/** The board's rules: what a move changes. Changes nothing itself, and throws a `Refusal` if the move is not allowed. */
export function decide(board: Board, actor: Actor, move: Move): Changes {
  const who = typeof actor === "string" ? actor : actor.role;
  refuseUnless(RIGHTS[move.type].includes(who), `a ${who} may not make the move "${move.type}"`);
  switch (move.type) {
    case "open":
      return steering.open(board, move);
    case "rebase":
      return steering.rebase(board, move);
    case "add":
      return steering.add(board, move);
    case "retry":
      return steering.retry(board, move);
    case "drop":
      return steering.drop(board, move);
    case "terms":
      return steering.terms(board, move);
    case "brief":
      return steering.brief(board, move);
    case "propose":
      return queue.propose(board, move);
    case "conflict":
      return queue.conflict(board, move);
    case "absorb":
      return queue.absorb(board, move);
    case "adopt":
      return queue.adopt(board, move);
    case "claim":
      refuseUnless(typeof actor === "object", "only an agent claims");
      return claims.claim(board, actor, move);
    default:
      return { ...endClaim(board, heldLock(board, actor, move), move), unlock: [move.subject] };
  }
}
