import { existsSync, readdirSync } from "node:fs";
import { slugOf } from "../text.ts";
import { type Brief, parseBrief, readMarkdown } from "./markdown.ts";
import { fleetPath, type Place } from "./place.ts";

export const briefFile = (project: string) => `.fleet/projects/${project}.md`;

export function readBrief(place: Place, project: string): Brief | undefined {
  const path = fleetPath(place, "projects", `${project}.md`);
  return existsSync(path) ? parseBrief(readMarkdown(path, briefFile(project)), project, briefFile(project)) : undefined;
}

export function listBriefs(place: Place): string[] {
  const folder = fleetPath(place, "projects");
  const names = existsSync(folder) ? readdirSync(folder).map((file) => file.replace(/\.md$/, "")) : [];
  return names.filter((name) => name !== "" && slugOf(name) === name);
}
