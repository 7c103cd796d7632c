import { existsSync } from "node:fs";
import { lockOf } from "../board/claims.ts";
import { nextFor } from "../board/ready.ts";
import type { MadeMove } from "../board/store.ts";
import { parseConfig, readConfig } from "../config/config.ts";
import { npmRegistry } from "../config/hosts.ts";
import { readProviders } from "../config/providers.ts";
import { FleetError, messageOf } from "../errors.ts";
import { userIdentity } from "../git/checkout.ts";
import { FLEET } from "../git/objects.ts";
import { userRepo } from "../git/run.ts";
import { Ledger } from "../ledger/ledger.ts";
import { clisOf, describeTeam, formTeam, type Team, verifiersOnly } from "../roles/team.ts";
import { findAddress, openRuntime, readSite, sitePath, writeSite } from "../runtime/site.ts";
import { fingerprint, oneLine } from "../text.ts";
import { Allowance } from "./allowance.ts";
import { Dispatch } from "./dispatch.ts";
import type { Fleet } from "./fleet.ts";
import { advanceQueue } from "./merge-queue.ts";
import { Network } from "./network.ts";
import { syncProjects } from "./projects.ts";
import { Pump } from "./pump.ts";
import type { AgentStatus, Launch } from "./requests.ts";
import { releaseAbandoned, STOPPED } from "./session.ts";
import { collectAll, Supervisor } from "./supervisor.ts";
import type { Writer } from "./writer.ts";

type Progress = (line: string) => void;

/** Starts the agents, keeps the merge queue moving, and stops them. It assigns nothing and calls no model. */
export class Controller {
  private readonly fleet: Fleet;
  private readonly dispatch: Dispatch;
  private readonly queue: Pump;
  private readonly watchers = new Set<() => void>();
  private supervisors: Supervisor[] = [];
  private author = FLEET;
  private syncNow: ((plan: boolean) => Promise<string[]>) | undefined;
  private syncing: Promise<unknown> = Promise.resolve();
  private collecting: Promise<unknown> = Promise.resolve();
  private up = false;
  private stopped: Promise<void> | undefined;

  constructor(
    private readonly order: Launch,
    { store, log }: Writer,
  ) {
    const { place, mode } = order;
    // A broken config or key must never stand in the way of stopping.
    const config = mode === "collect" ? parseConfig("") : readConfig(place);
    const providers = mode === "team" ? readProviders(process.env) : {};
    const ledger = new Ledger(place);
    const network = new Network(place, (host) =>
      log.write("controller", `refused ${host}. To allow it, run: fleet allow ${host}`),
    );
    this.fleet = {
      place,
      config,
      providers,
      store,
      log,
      ledger,
      network,
      allowance: new Allowance(config.budget, providers, ledger),
    };
    this.dispatch = new Dispatch(this.fleet);
    this.queue = new Pump(
      async () => {
        for (const project of store.board.projects.values())
          if (!this.stopped) await advanceQueue(store, this.author, project);
      },
      (error) => log.write("controller", `the merge queue failed: ${messageOf(error)}`),
    );
  }

  async start(progress: Progress): Promise<void> {
    const { place, config, providers, store, network } = this.fleet;
    const { mode, runtime: chosen } = this.order;
    if (mode === "collect") return this.collect();
    const team: Team = mode === "team" ? formTeam(config, providers) : verifiersOnly(config, providers);
    const registry = npmRegistry();
    const site = {
      runtime: chosen,
      address: await findAddress(chosen),
      owner: fingerprint(place.state).slice(0, 10),
      state: place.state,
      occupied: true,
    };
    const runtime = await openRuntime(place, site);
    await this.collect();

    const clis = mode === "team" ? clisOf(team.members) : (readSite(place)?.clis ?? []);
    const [image, author] = await Promise.all([
      runtime.prepare({ from: config.image.from, clis, registry }, progress),
      userIdentity(userRepo(place.root)),
    ]);
    this.author = author ?? FLEET;
    if (this.stopped) return;

    writeSite(place, { ...site, clis });
    this.supervisors = team.members.map(
      (member) => new Supervisor(this.fleet, runtime, this.dispatch, member, this.changed),
    );
    this.syncNow = (plan) => syncProjects(this.fleet, team, image, plan);
    const prepareBoard = async () => {
      network.open(await registry);
      const notes = await this.sync(mode === "team");
      store.on("move", this.queue.wake).on("move", this.changed);
      this.dispatch.open();
      this.queue.wake();
      return notes;
    };
    const [notes] = await Promise.all([prepareBoard(), ...this.supervisors.map((supervisor) => supervisor.start())]);
    this.up = true;
    this.changed();
    if (mode !== "team") return;
    if (!author)
      notes.push(
        'git does not know who you are, so commits will be by "fleet". Set user.name and user.email, and restart.',
      );
    for (const line of [...describeTeam(team, config, providers), ...notes]) progress(line);
  }

  /** Reads the user's files and branches again. While the image is being built, the start itself will. */
  sync(plan: boolean): Promise<string[]> {
    const notes = this.syncing.then(() => this.syncNow?.(plan) ?? []);
    this.syncing = notes.catch(() => {});
    return notes;
  }

  agents(): AgentStatus[] {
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

  /** Reports moves until nothing can move, or until a project's rebuild is over. Gives what holds agents back. */
  async wait(project: string | undefined, progress: Progress): Promise<string[]> {
    const { store } = this.fleet;
    const report = ({ by, changes }: MadeMove) => progress(`${by.padEnd(12)} ${oneLine(changes.summary)}`);
    const over = () => (project && !store.board.projects.get(project)?.rebuild) || this.idle();
    store.on("move", report);
    try {
      while (!this.stopped) {
        const change = new Promise<void>((resolve) => this.watchers.add(resolve));
        await this.syncing;
        await this.queue.rest();
        if (this.up && over()) break;
        await change;
      }
    } finally {
      store.off("move", report);
    }
    const holds = this.supervisors.map(({ member, failure }) =>
      failure ? `${member.name} failed: ${failure}` : this.fleet.allowance.holdOn(member)?.reason,
    );
    return [...new Set(holds.flatMap((hold) => hold ?? []))];
  }

  stop(): Promise<void> {
    this.stopped ??= (async () => {
      await Promise.all(this.supervisors.map((supervisor) => supervisor.stop()));
      await Promise.allSettled([this.syncing, this.collecting, this.dispatch.pump.rest(), this.queue.rest()]);
      if (this.supervisors.length > 0) await this.collect();
      await this.fleet.store.settled();
    })();
    this.changed();
    return this.stopped;
  }

  private readonly changed = (): void => {
    for (const wake of this.watchers) wake();
    this.watchers.clear();
  };

  /** A pause for a rate limit ends by itself, so agents that have work behind one are not idle. */
  private idle(): boolean {
    const { store, allowance } = this.fleet;
    return this.supervisors.every(({ member, failure }) => {
      if (failure) return true;
      if (lockOf(store.board, member.name)) return false;
      const hold = "subject" in nextFor(store.board, member) ? allowance.holdOn(member) : { until: undefined };
      return hold !== undefined && hold.until === undefined;
    });
  }

  /** Takes in the work of the agents that were last started, removes them, and frees their claims. */
  private collect(): Promise<void> {
    const { place, store } = this.fleet;
    const collected = (async () => {
      const site = readSite(place);
      // The sandboxes of a repository that was moved are still its own. Those of a copy's original are not.
      if (site?.occupied && (site.state === place.state || !existsSync(site.state))) {
        const runtime = await openRuntime(place, site).catch((error) => {
          throw new FleetError(
            `${messageOf(error)}\nAgents were left there, perhaps with work. If that engine is gone for good, delete ${sitePath(place)}`,
          );
        });
        await collectAll(this.fleet, runtime);
      }
      for (const { agent } of [...store.board.locks.values()]) await releaseAbandoned(this.fleet, agent, STOPPED);
      if (site) writeSite(place, { ...site, occupied: false });
    })();
    this.collecting = collected;
    return collected;
  }
}
