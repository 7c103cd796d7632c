import type { Duplex } from "node:stream";
import type { Place } from "../config/place.ts";
import { KEEPER, TALK_SCRIPT } from "../link/protocol.ts";
import type { Progress } from "./build.ts";
import { SEALED, startRunner } from "./docker.ts";
import { connectEngine, findEngine, removeContainer } from "./engine.ts";
import { ensureImage } from "./image.ts";
import type { Needs } from "./runtime.ts";
import { ownerOf } from "./site.ts";

export interface Terminal {
  stream: Duplex;
  resize(columns: number, rows: number): void;
  exitCode(): Promise<number | null>;
}

/** A container for one conversation. It is sealed as an agent's is, and goes when this process does, however that ends. */
export interface Booth {
  /** The link to its runner. */
  wire: Duplex;
  /** Runs what the runner has prepared, in a terminal. */
  talk(): Promise<Terminal>;
  close(): Promise<void>;
}

export async function openBooth(place: Place, role: string, needs: Needs, progress: Progress): Promise<Booth> {
  const docker = await connectEngine(findEngine(process.env));
  const container = await docker.createContainer({
    Image: await ensureImage(docker, place, needs, progress),
    Entrypoint: ["sh", "-c", "read -r _", KEEPER],
    OpenStdin: true,
    StdinOnce: true,
    Healthcheck: { Test: ["NONE"] },
    Labels: { "fleet.repository": ownerOf(place), "fleet.role": role },
    HostConfig: { ...SEALED, AutoRemove: true },
  });
  const close = () => removeContainer(container);
  try {
    const lifeline = (await container.attach({ hijack: true, stream: true, stdin: true })) as Duplex;
    lifeline.on("error", () => {}).resume();
    await container.start();
    return {
      wire: await startRunner(docker, container),
      async talk() {
        // The image may have no description of the user's own terminal.
        const Env = ["TERM=xterm-256color", "LANG=C.UTF-8"];
        const exec = await container.exec({
          Cmd: ["sh", TALK_SCRIPT],
          Env,
          Tty: true,
          AttachStdin: true,
          AttachStdout: true,
          AttachStderr: true,
        });
        return {
          stream: await exec.start({ hijack: true, stdin: true, Tty: true }),
          resize: (w, h) => void exec.resize({ w, h }).catch(() => {}),
          exitCode: async () => (await exec.inspect()).ExitCode,
        };
      },
      close: () => close().finally(() => lifeline.destroy()),
    };
  } catch (error) {
    await close();
    throw error;
  }
}
