import type { Store } from "../board/store.ts";
import { type Config, parseConfig, readConfig } from "../config/config.ts";
import type { Place } from "../config/place.ts";
import { readProviders } from "../config/providers.ts";
import { Ledger } from "../ledger/ledger.ts";
import { catalogueOf, readCatalogue, readStandards } from "../roles/catalogue.ts";
import { type Staff, staffOf } from "../roles/team.ts";
import type { ActivityLog } from "./activity-log.ts";
import { Allowance } from "./allowance.ts";
import { Network } from "./network.ts";
import type { Launch } from "./requests.ts";
import type { Writer } from "./writer.ts";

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

export function assemble({ place, mode }: Launch, { store, log }: Writer, onRefusal: () => void): Fleet {
  // A broken config or key must never stand in the way of stopping.
  const config = mode === "collect" ? parseConfig("") : readConfig(place);
  const thinking = mode === "team" || mode === "ask";
  const providers = thinking ? readProviders(process.env) : {};
  const staff = staffOf(config, mode === "collect" ? catalogueOf(config) : readCatalogue(place, config), providers);
  const ledger = new Ledger(place);
  const network = new Network(place, (host) => {
    log.write("controller", `refused ${host}. To allow it, run: fleet allow ${host}`);
    onRefusal();
  });
  const allowance = new Allowance(config.budget, providers, ledger, () =>
    mode === "team" ? network.obstacle(store.board) : undefined,
  );
  return {
    place,
    config,
    staff,
    standards: thinking ? readStandards(place) : "",
    store,
    log,
    ledger,
    network,
    allowance,
  };
}
