import type { Lock } from "../board/types.ts";
import type { Config } from "../config/config.ts";
import { PROVIDER_OF, type ProviderName, type Providers } from "../config/providers.ts";
import type { Rejection } from "../gateway/models.ts";
import type { Caller, Ledger } from "../ledger/ledger.ts";
import type { Engine } from "../roles/team.ts";
import { oneLine } from "../text.ts";

/** Why agents may not start a run for now. With no end, it is for the user to lift. */
export interface Hold {
  reason: string;
  until?: number;
}

/** A reason for a failed run that is not the task's fault. */
export interface Excuse {
  cause: "stopped" | "blocked";
  reason: string;
}

const SHORTEST_PAUSE_MS = 5_000;
const USUAL_PAUSE_MS = 60_000;

/** The pauses after each outage in a row. After the last, it is for the user. */
const OUTAGE_PAUSES_MS = [30_000, 120_000, 600_000, 1_800_000];

const timeOf = (until: number) => new Date(until).toLocaleTimeString("en-GB");

function holdAfter(
  { provider, status, headers, body }: Rejection,
  variable: string | undefined,
  outages: number,
): Hold | undefined {
  if (status >= 500) {
    const [pause, cause] = [
      OUTAGE_PAUSES_MS[outages],
      `${provider} is not answering (${status} ${oneLine(body, 160)})`,
    ];
    const until = pause && Date.now() + pause;
    return {
      reason: `${cause}. ${until ? `The next try is at ${timeOf(until)}` : "When it does, restart the fleet"}`,
      until,
    };
  }
  if (status === 401 || status === 402 || (status === 429 && body.includes("insufficient_quota"))) {
    return {
      reason: `${provider} refused ${variable} (${status} ${oneLine(body, 160)}). Fix that, then restart the fleet`,
    };
  }
  if (status !== 429) return undefined;
  const reset = Number(headers["anthropic-ratelimit-unified-reset"]) * 1000 - Date.now();
  const until =
    Date.now() + Math.max(SHORTEST_PAUSE_MS, Number(headers["retry-after"]) * 1000 || reset || USUAL_PAUSE_MS);
  return { reason: `${provider} is rate limited until ${timeOf(until)}`, until };
}

/** Whether money and the providers allow another model call. */
export class Allowance {
  private readonly holds = new Map<ProviderName, Hold>();
  private readonly outages = new Map<ProviderName, number>();
  /** By claim, while its latest call is one that was turned down. */
  private readonly turnedDown = new Map<string, Excuse & { hold?: [ProviderName, Hold] }>();

  constructor(
    private readonly budget: Config["budget"],
    private readonly providers: Providers,
    private readonly ledger: Ledger,
    /** A reason to pay for no run at all. */
    private readonly obstacle: () => string | undefined,
  ) {}

  holdOn({ cli }: Engine): Hold | undefined {
    const reason = this.overDay() ?? this.obstacle();
    return reason ? { reason } : cli.name === "command" ? undefined : this.providerHold(PROVIDER_OF[cli.name]);
  }

  private providerHold(provider: ProviderName): Hold | undefined {
    const hold = this.holds.get(provider);
    return (hold?.until ?? Infinity) > Date.now() ? hold : undefined;
  }

  /** Why this call may not be made. */
  refusal({ claim, task }: Caller): string | undefined {
    const { task: cap } = this.budget;
    const overTask = this.ledger.spent("task =", task) >= cap;
    const reason = overTask
      ? `task ${task} has used its budget of $${cap}. Raise budget.task, and restart the fleet`
      : this.overDay();
    if (reason) this.turnedDown.set(claim, { cause: overTask ? "blocked" : "stopped", reason });
    return reason;
  }

  answered({ claim }: Caller, provider: ProviderName, rejection?: Rejection): void {
    if (!rejection) this.outages.delete(provider);
    const hold = rejection && holdAfter(rejection, this.providers[provider]?.variable, this.outages.get(provider) ?? 0);
    if (hold) this.turnedDown.set(claim, { cause: "stopped", reason: hold.reason, hold: [provider, hold] });
    else this.turnedDown.delete(claim);
  }

  /** To be asked once, when a run has ended. If a provider made it fail, that provider's agents wait. */
  excuse({ claim, declared }: Lock, failed: boolean): Excuse | undefined {
    const excuse = this.turnedDown.get(claim);
    this.turnedDown.delete(claim);
    // Nothing would hold a command back, so excusing it would make a loop with no bound.
    if (!failed || (excuse?.hold && declared)) return undefined;
    // Agents that fail together have met one outage.
    if (excuse?.hold && !this.providerHold(excuse.hold[0])) {
      const [provider] = excuse.hold;
      this.holds.set(...excuse.hold);
      this.outages.set(provider, (this.outages.get(provider) ?? 0) + 1);
    }
    return excuse;
  }

  private overDay(): string | undefined {
    const over = this.ledger.spentToday() >= this.budget.day;
    return over
      ? `today's budget of $${this.budget.day} is used up. Wait for midnight, or raise budget.day and restart the fleet`
      : undefined;
  }
}
