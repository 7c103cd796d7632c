import { randomUUID } from "node:crypto";
import { Refusal } from "../board/board.ts";
import { nextFor } from "../board/ready.ts";
import type { Lock } from "../board/types.ts";
import { messageOf } from "../errors.ts";
import type { Member } from "../roles/team.ts";
import type { Fleet } from "./fleet.ts";
import { Pump } from "./pump.ts";

interface Waiter {
  member: Member;
  deadline: number;
  signal: AbortSignal;
  answer(lock: Lock | undefined): void;
}

/** Holds idle runners' requests open, and makes their claims the moment that the board has work for them. */
export class Dispatch {
  private readonly waiters = new Set<Waiter>();
  readonly pump: Pump;
  private pauses = 0;

  constructor(private readonly fleet: Fleet) {
    this.pump = new Pump(
      () => this.serve(),
      (error) => fleet.log.write("controller", `cannot record a claim: ${messageOf(error)}`),
    );
    fleet.store.on("move", this.pump.wake);
  }

  /** Nothing is claimed until the function that this gives is called. */
  pause(): () => void {
    this.pauses += 1;
    return () => {
      this.pauses -= 1;
      this.pump.wake();
    };
  }

  /** Why this agent has nothing to claim. Undefined when it has. */
  idleReason(member: Member): string | undefined {
    if (this.pauses > 0) return "the board is being brought up to date";
    const next = nextFor(this.fleet.store.board, member);
    return "idle" in next ? next.idle : this.fleet.allowance.holdOn(member)?.reason;
  }

  /** A claim, or undefined once the wait is over. A pause for a rate limit ends the wait when it lifts. */
  claim(member: Member, waitMs: number, signal: AbortSignal): Promise<Lock | undefined> {
    const deadline = Math.min(Date.now() + waitMs, this.fleet.allowance.holdOn(member)?.until ?? Infinity);
    return new Promise((resolve) => {
      // A timer can fire a moment before the clock reaches its time.
      const timer = setTimeout(this.pump.wake, deadline - Date.now() + 10);
      const answer = (lock: Lock | undefined) => {
        clearTimeout(timer);
        signal.removeEventListener("abort", this.pump.wake);
        this.waiters.delete(waiter);
        resolve(lock);
      };
      const waiter = { member, deadline, signal, answer };
      signal.addEventListener("abort", this.pump.wake);
      this.waiters.add(waiter);
      this.pump.wake();
    });
  }

  private async serve(): Promise<void> {
    const idleRoles = new Set<string>();
    for (const { member, deadline, signal, answer } of [...this.waiters]) {
      if (!idleRoles.has(member.role) && this.idleReason(member)) idleRoles.add(member.role);
      const wanted = !signal.aborted && !idleRoles.has(member.role);
      const lock = wanted ? await this.tryClaim(member) : undefined;
      if (lock || signal.aborted || Date.now() >= deadline) answer(lock);
    }
  }

  private async tryClaim(member: Member): Promise<Lock | undefined> {
    try {
      return (await this.fleet.store.move(member, { type: "claim", claim: randomUUID() })).lock;
    } catch (error) {
      if (!(error instanceof Refusal)) this.fleet.log.write("controller", `cannot record a claim: ${messageOf(error)}`);
      return undefined;
    }
  }
}
