import { lockOf } from "../board/claims.ts";
import { nextFor } from "../board/ready.ts";
import type { Member } from "../roles/team.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Dispatch } from "./dispatch.ts";
import type { Fleet } from "./fleet.ts";
import type { AgentStatus } from "./requests.ts";
import { Supervisor } from "./supervisor.ts";

/** The running agents, taken together. */
export class Crew {
  private readonly supervisors: Supervisor[];

  constructor(
    private readonly fleet: Fleet,
    runtime: Runtime,
    private readonly dispatch: Dispatch,
    members: Member[],
    onGivenUp: () => void,
  ) {
    this.supervisors = members.map((member) => new Supervisor(fleet, runtime, dispatch, member, onGivenUp));
  }

  async start(): Promise<void> {
    await Promise.all(this.supervisors.map((supervisor) => supervisor.start()));
  }

  async stop(): Promise<void> {
    await Promise.all(this.supervisors.map((supervisor) => supervisor.stop()));
  }

  interrupt(agent: string): void {
    this.supervisors.find(({ member }) => member.name === agent)?.interrupt();
  }

  statuses(): AgentStatus[] {
    return this.supervisors.map(({ member, linked, failure }) => {
      const { name, role } = member;
      const subject = lockOf(this.fleet.store.board, name)?.subject;
      if (failure) return { name, role, state: "failed", detail: failure };
      if (typeof subject === "number") return { name, role, state: "working", task: subject };
      if (subject) return { name, role, state: "working", detail: `the merge queue of ${subject}` };
      return linked
        ? { name, role, state: "idle", detail: this.dispatch.idleReason(member) }
        : { name, role, state: "starting" };
    });
  }

  /** A pause for a rate limit ends by itself, so agents that have work behind one are not idle. */
  idle(): boolean {
    const { store, allowance } = this.fleet;
    return this.supervisors.every(({ member, failure }) => {
      if (failure) return true;
      if (lockOf(store.board, member.name)) return false;
      if ("idle" in nextFor(store.board, member)) return true;
      const hold = allowance.holdOn(member);
      return hold !== undefined && hold.until === undefined;
    });
  }

  /** What keeps agents from working, other than the board. */
  holds(): string[] {
    const reasons = this.supervisors.flatMap(({ member, failure }) =>
      failure ? `${member.name} failed: ${failure}` : (this.fleet.allowance.holdOn(member)?.reason ?? []),
    );
    return [...new Set(reasons)];
  }
}
