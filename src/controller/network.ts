import { join } from "node:path";
import { allows, type Host, parseHost } from "../config/hosts.ts";
import type { Place } from "../config/place.ts";
import { readSettings } from "../config/settings.ts";
import { readIfPresent, writeWhole } from "../files.ts";
import type { Policy } from "../gateway/egress.ts";

const REFUSALS_KEPT = 20;

const refusedPath = (place: Place) => join(place.state, "refused-hosts");
const parseHosts = (typed: (string | undefined)[]) => typed.flatMap((each) => (each && parseHost(each)) || []);

/** The hosts that agents asked for since the last start, and that the user has not allowed since. */
export function readRefusedHosts(place: Place): string[] {
  const allowed = parseHosts(readSettings(place).allow);
  return (readIfPresent(refusedPath(place)) ?? "").split("\n").filter((typed) => {
    const host = parseHost(typed);
    return host && !allows(allowed, host.name, host.port ?? 443);
  });
}

/** What agents may reach: the user's npm registry and allow-list. */
export class Network implements Policy {
  registry: string | undefined;
  private hosts: Host[] = [];
  private readonly refusals = new Set<string>();

  constructor(
    private readonly place: Place,
    private readonly onRefusal: (host: string) => void,
  ) {}

  open(registry: string | undefined): void {
    this.registry = registry;
    writeWhole(refusedPath(this.place), "");
  }

  reload(): void {
    this.hosts = parseHosts([this.registry, ...readSettings(this.place).allow]);
  }

  allowed(): Host[] {
    return this.hosts;
  }

  refused(host: string): void {
    if (this.refusals.has(host) || this.refusals.size >= REFUSALS_KEPT) return;
    writeWhole(refusedPath(this.place), [...this.refusals.add(host)].join("\n"));
    this.onRefusal(host);
  }
}
