import { projectOf } from "../board/board.ts";
import type { UserMove } from "../board/moves.ts";
import type { MadeMove } from "../board/store.ts";
import { parseConfig, readConfig } from "../config/config.ts";
import { npmRegistry } from "../config/hosts.ts";
import { readProviders } from "../config/providers.ts";
import { userIdentity } from "../git/checkout.ts";
import { FLEET } from "../git/objects.ts";
import { userRepo } from "../git/run.ts";
import { Ledger } from "../ledger/ledger.ts";
import { clisOf, describeTeam, formTeam, verifiersOnly } from "../roles/team.ts";
import { findAddress, openRuntime, readSite, writeSite } from "../runtime/site.ts";
import { fingerprint, oneLine } from "../text.ts";
import { Allowance } from "./allowance.ts";
import { collectSite } from "./collect.ts";
import { Crew } from "./crew.ts";
import { Dispatch } from "./dispatch.ts";
import type { Fleet } from "./fleet.ts";
import { MergeQueue } from "./merge-queue.ts";
import { Network } from "./network.ts";
import { Projects } from "./projects.ts";
import type { AgentStatus, Launch, Made, Phase, Requests } from "./requests.ts";
import { moveAsUser, type Writer } from "./writer.ts";

type Progress = (line: string) => void;

const ANONYMOUS =
  'git does not know who you are, so commits will be by "fleet". Set user.name and user.email, and restart.';

const showMove = ({ by, changes }: MadeMove) => `${by.padEnd(12)} ${oneLine(changes.summary)}`;

/** Starts the agents, keeps the merge queue moving, and stops them. It assigns nothing and calls no model. */
export class Controller {
  phase: Phase = "starting";
  private readonly fleet: Fleet;
  private readonly dispatch: Dispatch;
  private readonly watchers = new Set<() => void>();
  /** The moves made before the command that started the fleet could begin to watch. */
  private readonly firstMoves: string[] = [];
  private crew: Crew | undefined;
  private projects: Projects | undefined;
  private queue: MergeQueue | undefined;
  private collecting: Promise<unknown> = Promise.resolve();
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
      allowance: new Allowance(config.budget, providers, ledger, () => network.obstacle(store.board)),
    };
    this.dispatch = new Dispatch(this.fleet);
    store.on("move", this.changed);
  }

  async start(progress: Progress): Promise<void> {
    const { fleet, dispatch } = this;
    const { place, config, providers, store, network } = fleet;
    const { mode, runtime: chosen } = this.order;
    if (mode === "collect") return this.collect();
    const team = mode === "team" ? formTeam(config, providers) : verifiersOnly(config, providers);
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
    if (this.stopped) return;

    writeSite(place, { ...site, clis });
    const resume = dispatch.pause();
    this.crew = new Crew(fleet, runtime, dispatch, team.members, this.changed);
    const prepareBoard = async () => {
      network.open(await registry);
      if (this.stopped) return [];
      this.projects = new Projects(fleet, team, image);
      const slow = setTimeout(() => progress("Copying the base branch."), 2_000);
      const notes = await this.projects.sync(mode === "team", this.order.project).finally(() => clearTimeout(slow));
      if (this.stopped) return [];
      const remember = (move: MadeMove) => this.firstMoves.push(showMove(move)) >= 100 && store.off("move", remember);
      store.on("move", remember);
      this.queue = new MergeQueue(fleet, author ?? FLEET, this.changed);
      resume();
      return notes;
    };
    const [notes] = await Promise.all([prepareBoard(), this.crew.start()]);
    if (this.stopped) return;
    this.phase = "up";
    this.changed();
    if (mode === "team")
      for (const line of [...describeTeam(team, config, providers), ...notes, ...(author ? [] : [ANONYMOUS])])
        progress(line);
  }

  /** Reads the user's files and branches again. While the image is being built, the start itself will. */
  async sync({ plan = false, project }: Requests["sync"]["params"]): Promise<string[]> {
    return (await this.projects?.sync(plan, project)) ?? [];
  }

  agents(): AgentStatus[] {
    return this.crew?.statuses() ?? [];
  }

  /** A move of the user's. One that changes what a developer is building first has that work handed in. */
  async move(move: UserMove): Promise<Made> {
    const { store } = this.fleet;
    const lock =
      move.type === "edit" || move.type === "reopen" || move.type === "drop"
        ? store.board.locks.get(move.task)
        : undefined;
    if (lock?.role !== "developer") return moveAsUser(store, move);
    const resume = this.dispatch.pause();
    try {
      this.crew?.interrupt(lock.agent);
      await this.until(() => store.board.locks.get(lock.subject) !== lock || Boolean(this.crew?.idle()));
      return await moveAsUser(store, move.type === "edit" ? { ...move, started: true } : move);
    } finally {
      resume();
    }
  }

  /** Reports moves until there is nothing to wait for. Gives what holds work back. */
  async wait({ projects, thenStop }: Requests["wait"]["params"], progress: Progress): Promise<string[]> {
    const { store } = this.fleet;
    const report = (move: MadeMove) => progress(showMove(move));
    const checked = (name: string) => {
      const { rebuild, trial } = projectOf(store.board, name);
      return !rebuild && !(trial && !trial.evidence);
    };
    if (thenStop && this.firstMoves.length < 100) this.firstMoves.forEach(progress);
    store.on("move", report);
    try {
      do await this.until(() => this.phase === "up" && (projects?.every(checked) || this.idle()));
      while (!this.stopped && !projects && (await this.projects?.followBases()));
    } finally {
      store.off("move", report);
    }
    return [...(this.crew?.holds() ?? []), ...(this.queue?.trouble ? [this.queue.trouble.message] : [])];
  }

  stop(): Promise<void> {
    this.phase = "stopping";
    this.stopped ??= (async () => {
      await this.crew?.stop();
      await Promise.allSettled([
        this.projects?.close(),
        this.queue?.stop(),
        this.collecting,
        this.dispatch.pump.rest(),
      ]);
      if (this.crew) await this.collect();
      await this.fleet.store.settled();
    })();
    this.changed();
    return this.stopped;
  }

  private idle(): boolean {
    return Boolean(this.crew?.idle()) && !this.queue?.trouble?.retrying;
  }

  /** The condition is asked only while the merge queue rests, since a step under way may be about to change it. */
  private async until(condition: () => boolean): Promise<void> {
    while (!this.stopped) {
      const change = new Promise<void>((resolve) => this.watchers.add(resolve));
      await this.queue?.pump.rest();
      if (condition()) return;
      await change;
    }
  }

  private readonly changed = (): void => {
    for (const wake of this.watchers) wake();
    this.watchers.clear();
  };

  private collect(): Promise<void> {
    const collected = collectSite(this.fleet);
    this.collecting = collected;
    return collected;
  }
}
