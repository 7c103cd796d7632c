import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { usageError } from "../errors.ts";
import { shipped } from "../shipped.ts";
import type { Runtime } from "./runtime.ts";
import { wireOf } from "./wire.ts";

/** Outside the repository, or tools that search upwards would find the user's own files. */
export const scratchFolder = () => join(tmpdir(), `fleet-local-${randomUUID()}`);

/** Runners as child processes, with no isolation. */
export function openLocal(root: string): Runtime {
  const exits = new Map<string, Promise<unknown>>();
  const list = () => (existsSync(root) ? readdirSync(root) : []);

  return {
    async prepare({ clis, services }) {
      if (Object.keys(services).length > 0)
        throw usageError("the local runtime cannot start `services`\nTo run them in Docker: fleet start");
      if (clis.length === 0) return "local";
      throw usageError(
        `the local runtime has no isolation, so it takes \`command\` agents only, not ${clis.join(" or ")}\nTo run them in Docker: fleet start`,
      );
    },

    list: async () => list(),

    async create(agent) {
      mkdirSync(join(root, agent), { recursive: true, mode: 0o700 });
    },

    async connect(agent) {
      await exits.get(agent);
      if (!list().includes(agent)) return undefined;
      const child = spawn(process.execPath, [shipped("dist/runner.cjs")], {
        cwd: join(root, agent),
        env: { PATH: process.env.PATH, LANG: process.env.LANG },
        stdio: ["ignore", "ignore", "inherit", "pipe", "pipe"],
      });
      exits.set(agent, new Promise((resolve) => child.once("exit", resolve).once("error", resolve)));
      return wireOf(child.stdio[4] as Readable, child.stdio[3] as Writable);
    },

    renewServices: async () => {},

    async remove(agent) {
      await exits.get(agent);
      await rm(join(root, agent), { recursive: true, force: true, maxRetries: 3 });
      if (list().length === 0) await rm(root, { recursive: true, force: true });
    },

    rescue: (agent) => `mv ${join(root, agent)} ${agent}-work`,
  };
}
