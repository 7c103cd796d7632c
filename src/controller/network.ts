import { join } from "node:path";
import { growingLine } from "../board/board.ts";
import { setupFailure } from "../board/checks.ts";
import type { Board } from "../board/types.ts";
import { allows, type Host, parseHost } from "../config/hosts.ts";
import type { Place } from "../config/place.ts";
import { readSettings } from "../config/settings.ts";
import { readIfPresent, writeWhole } from "../files.ts";
import type { Policy } from "../gateway/egress.ts";

const REFUSALS_KEPT = 20;

export const refusedPath = (place: Place) => join(place.state, "refused-hosts");
const parseHosts = (typed: (string | undefined)[]) => typed.flatMap((each) => (each && parseHost(each)) || []);

/** The hosts that agents asked for since the last start, and that the user has not allowed since. */
export function readRefusedHosts(place: Place): string[] {
  return notAllowed((readIfPresent(refusedPath(place)) ?? "").split("\n"), parseHosts(readSettings(place).allow));
}

function notAllowed(hosts: string[], allowed: Host[]): string[] {
  return hosts.filter((typed) => {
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

  /** No run could cure a setup that needs a host which only the user can allow. */
  obstacle(board: Board): string | undefined {
    const wanted = notAllowed([...this.refusals], this.hosts);
    const broken =
      wanted.length > 0 &&
      [...board.projects.values()].some((project) => !project.closed && setupFailure(growingLine(project)?.evidence));
    return broken ? `setup fails, and was refused a host. Run: fleet allow ${wanted.join(" ")}` : undefined;
  }

  refused(host: string): void {
    if (this.refusals.has(host) || this.refusals.size >= REFUSALS_KEPT) return;
    writeWhole(refusedPath(this.place), [...this.refusals.add(host)].join("\n"));
    this.onRefusal(host);
  }
}
