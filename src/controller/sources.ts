import { readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { type Host, parseHost } from "../config/hosts.ts";
import type { Place } from "../config/place.ts";
import { readSettings, settingsPath } from "../config/settings.ts";
import { usageError } from "../errors.ts";
import type { Source } from "../link/protocol.ts";

const FILE_LIMIT = 10_000;
const BYTE_LIMIT = 2 * 1024 ** 3;

/** A source as the host knows it. An agent learns only the part that is a `Source`, and the note. */
export interface DataSource extends Source {
  note?: string;
  /** Where each of its `files` is. */
  paths: string[];
  host?: Host;
}

/** Links and hidden files inside a folder are left out: they may lead to, or hold, what the user did not mean to name. */
function* filesUnder(root: string, folder = ""): Generator<string> {
  for (const entry of readdirSync(join(root, folder), { withFileTypes: true })) {
    if (entry.name.startsWith(".")) continue;
    if (entry.isDirectory()) yield* filesUnder(root, join(folder, entry.name));
    else if (entry.isFile()) yield join(folder, entry.name);
  }
}

function listFiles(place: Place, name: string, typed: string): Pick<DataSource, "files" | "paths"> {
  const root = resolve(place.root, typed.replace(/^~(?=\/|$)/, homedir()));
  const refuse = (cause: string) =>
    usageError(`the data source ${name} ${cause}: ${root}\nCorrect it in ${settingsPath(place)}`);
  const found = statSync(root, { throwIfNoEntry: false });
  if (!found?.isFile() && !found?.isDirectory()) throw refuse("is no file or folder");
  const [files, paths]: [string[], string[]] = [[], []];
  let bytes = 0;
  for (const file of found.isFile() ? [""] : filesUnder(root)) {
    files.push(`data/${name}/${file || basename(root)}`);
    bytes += statSync(join(root, file)).size;
    if (paths.push(join(root, file)) > FILE_LIMIT || bytes > BYTE_LIMIT)
      throw refuse("is over the limit of 10,000 files or 2 GB");
  }
  return { files, paths };
}

export function readSources(place: Place): DataSource[] {
  return Object.entries(readSettings(place).sources).map(([name, { path, host, note }]) => ({
    name,
    note,
    ...(path ? listFiles(place, name, path) : { paths: [], host: parseHost(host ?? "") }),
  }));
}

/** The chief of staff is told only their names, so one that is out of reach does not stand in its way. */
export function sourcesFor(place: Place, takes: string): DataSource[] {
  if (takes === "analysis") return readSources(place);
  return takes === "ask" ? Object.keys(readSettings(place).sources).map((name) => ({ name, paths: [] })) : [];
}
