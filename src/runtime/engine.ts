import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { join } from "node:path";
import Docker from "dockerode";
import * as z from "zod";
import { codeOf, FleetError, messageOf } from "../errors.ts";
import { readIfPresent } from "../files.ts";

const ClientConfig = z.object({ currentContext: z.string().optional() });
const Context = z.object({ Endpoints: z.object({ docker: z.object({ Host: z.string() }) }) });

/** The address that the Docker CLI would use: DOCKER_HOST, then the current context, then the default socket. */
export function findEngine(env: NodeJS.ProcessEnv): string {
  if (env.DOCKER_HOST) return env.DOCKER_HOST;
  const folder = env.DOCKER_CONFIG ?? join(env.HOME ?? homedir(), ".docker");
  const read = (...path: string[]) => JSON.parse(readIfPresent(join(folder, ...path)) || "{}");
  const name = env.DOCKER_CONTEXT || ClientConfig.parse(read("config.json")).currentContext || "default";
  if (name === "default") return "unix:///var/run/docker.sock";
  const context = Context.safeParse(
    read("contexts/meta", createHash("sha256").update(name).digest("hex"), "meta.json"),
  );
  if (context.success) return context.data.Endpoints.docker.Host;
  throw new FleetError(`the Docker context "${name}" does not exist\nPick one that does, from: docker context ls`);
}

function clientFor(address: string): Docker {
  if (!/^(unix|tcp):\/\//.test(address)) {
    // dockerode's own ssh client accepts any host key.
    throw new FleetError(`fleet cannot reach an engine at ${address}\nSet DOCKER_HOST to a unix:// or tcp:// address.`);
  }
  // dockerode lets a tcp DOCKER_HOST win over any option that it is given.
  process.env.DOCKER_HOST = address;
  return new Docker();
}

export async function connectEngine(address: string): Promise<Docker> {
  const docker = clientFor(address);
  try {
    await docker.listContainers({ limit: 1, abortSignal: AbortSignal.timeout(15_000) });
    return docker;
  } catch (error) {
    const fix =
      codeOf(error) === "EACCES"
        ? "Give your user access to it (on Linux, join the docker group)"
        : "Start Docker, or point DOCKER_HOST at your engine";
    throw new FleetError(
      `no Docker engine answers at ${address} (${codeOf(error) ?? messageOf(error)})\n${fix}, and check it with: docker version`,
    );
  }
}

/** Gives undefined in place of an error with one of these HTTP statuses. */
export async function tolerate<T>(request: Promise<T>, ...statuses: number[]): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (statuses.includes((error as { statusCode?: number }).statusCode ?? 0)) return undefined;
    throw error;
  }
}

export const inspectImage = (docker: Docker, name: string) => tolerate(docker.getImage(name).inspect(), 404);

export async function removeContainer(container: Docker.Container): Promise<void> {
  const removed = await tolerate(
    container.remove({ force: true, v: true }).then(() => true),
    404,
    409,
  );
  // 409: someone else is already removing it.
  if (!removed) await tolerate(container.wait({ condition: "removed" }), 404);
}
