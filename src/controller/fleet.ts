import type { Store } from "../board/store.ts";
import type { Config } from "../config/config.ts";
import type { Place } from "../config/place.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Staff } from "../roles/team.ts";
import type { ActivityLog } from "./activity-log.ts";
import type { Allowance } from "./allowance.ts";
import type { Network } from "./network.ts";

/** What the parts of a running controller share. */
export interface Fleet {
  place: Place;
  config: Config;
  staff: Staff;
  /** The user's own, for reviews. */
  standards: string;
  store: Store;
  ledger: Ledger;
  allowance: Allowance;
  network: Network;
  log: ActivityLog;
}
