import { join } from "node:path";
import { parseDocument } from "yaml";
import type * as z from "zod";
import { readIfPresent, writeWhole } from "../files.ts";
import { parseHost } from "./hosts.ts";
import type { Place } from "./place.ts";
import { formatVersion, list, parseYaml, section, text } from "./yaml.ts";

/** The user's own choices for one repository. Unlike the config, they never arrive with a clone. */
const Settings = section({
  version: formatVersion,
  project: text.optional(),
  allow: list(text.refine(parseHost, "expected HOST, HOST:PORT or *.DOMAIN")).default([]),
});
export type Settings = z.infer<typeof Settings>;

const pathOf = (place: Place) => join(place.state, "settings.yaml");

export function readSettings(place: Place): Settings {
  return parseYaml(readIfPresent(pathOf(place)) ?? "", Settings, pathOf(place));
}

/** Keeps the user's comments. */
export function updateSettings(place: Place, changes: Partial<Settings>): void {
  const document = parseDocument(readIfPresent(pathOf(place)) || "version: 1\n");
  for (const [key, value] of Object.entries(changes)) document.set(key, value);
  writeWhole(pathOf(place), String(document), 0o600);
}
