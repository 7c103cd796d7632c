import { setTimeout as sleep } from "node:timers/promises";
import { FleetError, messageOf } from "../errors.ts";
import type { Member } from "../roles/team.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Dispatch } from "./dispatch.ts";
import type { Fleet } from "./fleet.ts";
import { DIED, type Interruption, releaseAbandoned, Session, STOPPED } from "./session.ts";

/** The pauses before each further try at starting a runner. After the last, the agent is given up. */
const RETRY_MS = [200, 1_000, 5_000, 15_000, 60_000];

/** Keeps a runner going in one agent's sandbox. */
export class Supervisor {
  /** Set once the agent is given up: why. */
  failure: string | undefined;
  linked = false;
  private session: Session | undefined;
  private watching: Promise<unknown> = Promise.resolve();
  private readonly stopping = new AbortController();

  constructor(
    private readonly fleet: Fleet,
    private readonly runtime: Runtime,
    private readonly dispatch: Dispatch,
    readonly member: Member,
    private readonly onGivenUp: () => void,
  ) {}

  /** Resolves once the agent is up. */
  start(): Promise<void> {
    const { name, role } = this.member;
    const up = this.runtime.create(name, role).then(() => this.link(STOPPED));
    this.watching = up.then(
      () => this.watch(),
      (error) => {
        this.failure = messageOf(error);
      },
    );
    return up.catch((error) => {
      throw new FleetError(`cannot start ${name}: ${messageOf(error)}`);
    });
  }

  /** Ends the current run. The next runner hands in its work. */
  interrupt(): void {
    this.session?.close();
  }

  /** Ends the runner. Its sandbox stays, to be collected. */
  async stop(): Promise<void> {
    this.stopping.abort();
    this.session?.close();
    await this.watching;
  }

  private async link(interruption: Interruption): Promise<void> {
    const { fleet, runtime, member } = this;
    let wire = await runtime.connect(member.name);
    if (!wire) {
      await releaseAbandoned(fleet, member.name, interruption);
      await runtime.remove(member.name);
      await runtime.create(member.name, member.role);
      wire = await runtime.connect(member.name);
    }
    if (!wire) throw new Error("its sandbox vanished");
    this.session = new Session(fleet, member, wire, interruption, this.dispatch, () =>
      runtime.renewServices(member.name),
    );
    if (this.stopping.signal.aborted) this.session.close();
    this.linked = await this.session.ready;
    if (!this.linked) throw new Error("its runner exited as it started");
  }

  private async watch(): Promise<void> {
    const { signal } = this.stopping;
    const say = (text: string) => this.fleet.log.write(this.member.name, text);
    while (!signal.aborted) {
      await this.session?.closed;
      this.linked = false;
      const interruption = this.session?.dismissed ? STOPPED : DIED;
      if (interruption === DIED) say("lost its link, and is being restarted");
      for (const pause of [0, ...RETRY_MS]) {
        await sleep(pause, undefined, { signal }).catch(() => {});
        if (signal.aborted) return;
        const error = await this.link(interruption).then(() => undefined, messageOf);
        if (error === undefined) break;
        say(`cannot be restarted: ${error}`);
        if (pause !== RETRY_MS.at(-1)) continue;
        this.failure = error;
        return this.onGivenUp();
      }
    }
  }
}
