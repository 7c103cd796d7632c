import { existsSync } from "node:fs";
import { listBriefs, readBrief } from "../config/briefs.ts";
import { CONFIG_FILE, type Config, parseConfig, readConfig } from "../config/config.ts";
import { fleetPath, type Place } from "../config/place.ts";
import { readSettings } from "../config/settings.ts";
import { readSources } from "../controller/sources.ts";
import { type Catalogue, catalogueOf, readCatalogue, readStandards } from "../roles/catalogue.ts";
import { count } from "../text.ts";
import { examine, type Finding, failureOf, skipped } from "./finding.ts";

/** What the later checks go by: the user's files where they can be read, and otherwise the defaults. */
export interface Setup {
  config: Config;
  roles: Catalogue;
  /** True when the team is the default one only because the user's could not be read. */
  guessed: boolean;
}

export function defaultSetup(): Setup {
  const config = parseConfig("");
  return { config, roles: catalogueOf(config), guessed: false };
}

async function checkBriefs(place: Place): Promise<Finding[]> {
  const names = listBriefs(place);
  if (names.length === 0) return [skipped("brief", "there is no project yet. To set one up, run: fleet new NAME")];
  return Promise.all(
    names.map((name) => examine("brief", () => (readBrief(place, name)?.text ? name : `${name}, not yet written`))),
  );
}

async function checkSettings(place: Place): Promise<Finding[]> {
  const settings = await examine("settings", () => `${count(readSettings(place).allow.length, "host")} allowed`);
  if (settings.status === "failed") return [settings, skipped("data sources", "they are named in the settings")];
  const names = () => readSources(place).map(({ name, host }) => (host ? `${name} (a server, not tried)` : name));
  return [settings, await examine("data sources", () => names().join(", ") || "none")];
}

export async function checkFiles(place: Place): Promise<{ findings: Finding[]; setup: Setup }> {
  const setup = { ...defaultSetup(), guessed: true };
  const config = await examine("config", () => {
    setup.config = readConfig(place);
    return existsSync(fleetPath(place, "config.yaml")) ? CONFIG_FILE : `no ${CONFIG_FILE}, so the defaults hold`;
  });
  const roles = await examine("roles", () => {
    setup.roles = readCatalogue(place, setup.config);
    setup.guessed = config.status === "failed";
    readStandards(place);
    const files = [...setup.roles.values()].flatMap(({ file }) => file ?? []);
    return files.length > 0 ? files.join(", ") : "the built-in ones";
  });
  const briefs = await checkBriefs(place).catch((error) => [failureOf("brief", error)]);
  return { findings: [config, roles, ...briefs, ...(await checkSettings(place))], setup };
}
