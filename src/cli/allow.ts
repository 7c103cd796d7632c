import { parseHost, showHost } from "../config/hosts.ts";
import { createState } from "../config/place.ts";
import { readSettings, updateSettings } from "../config/settings.ts";
import { ask } from "../controller/socket.ts";
import { usageError } from "../errors.ts";
import { findPlace } from "./context.ts";
import { say, sayJson } from "./output.ts";

export async function allow({ hosts = [], json }: { hosts?: string[]; json?: boolean }): Promise<void> {
  const place = await findPlace();
  const added = hosts.map((typed) => {
    const host = parseHost(typed.trim());
    if (host) return showHost(host);
    throw usageError(`"${typed}" is not a host\nTry: fleet allow example.com, example.com:8443 or "*.example.com"`);
  });
  const allowed = [...new Set([...readSettings(place).allow, ...added])];
  if (added.length > 0) {
    createState(place);
    updateSettings(place, { allow: allowed });
    await ask(place, "sync", {});
  }
  if (json) return sayJson(allowed);
  say(`Agents may reach: ${["your npm registry", ...allowed].join(", ")}`);
}
