import type { Config } from "../config/config.ts";
import type { Usage } from "../ledger/ledger.ts";

/** The calls that a run gets for its checkpoint. */
const LAST_CALLS = 8;

/** How long one run has grown, going by its calls. */
export class RunLength {
  private calls = 0;
  private first: number | undefined;
  private latest = 0;
  private stoppedAt: number | undefined;

  constructor(private readonly limits: Config["limits"]) {}

  note({ input, cacheRead, cacheWrite, output }: Usage): void {
    this.latest = input + cacheRead + cacheWrite + output;
    this.first ??= this.latest;
    this.calls += 1;
  }

  /** True once at the limit, and for good once the calls for the checkpoint are used up too. */
  refuses(): boolean {
    const { turns, context } = this.limits;
    if (this.stoppedAt !== undefined) return this.calls >= this.stoppedAt + LAST_CALLS;
    // A run whose prompt alone is near the limit still gets some room, or no run would ever get further.
    if (this.calls < turns && this.latest < Math.max(context, (this.first ?? 0) + context / 3)) return false;
    this.stoppedAt = this.calls;
    return true;
  }
}
