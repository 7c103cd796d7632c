import type Docker from "dockerode";
import { codeOf, FleetError, messageOf } from "../errors.ts";
import { indent, oneLine } from "../text.ts";
import { type Candidate, namedEngine, showAddress, usualEngines } from "./addresses.ts";
import { clientFor } from "./client.ts";
import { sshTrial } from "./ssh.ts";

const NAMED_PATIENCE_MS = 20_000;
const SEARCH_PATIENCE_MS = 5_000;

const DENIED = "permission denied";
const CAUSES: Record<string, string> = {
  ENOENT: "no such socket",
  ECONNREFUSED: "nothing listens there",
  EACCES: DENIED,
};
const GET_ACCESS = "Give your user access to it (on Linux, join the docker group)";

/** Why no engine answers there. Undefined when one does. */
async function faultAt(address: string, patienceMs: number): Promise<string | undefined> {
  const docker = clientFor(address);
  const abortSignal = AbortSignal.timeout(patienceMs);
  try {
    const containers = await docker.listContainers({ limit: 1, abortSignal });
    return Array.isArray(containers) ? undefined : "what answers is no Docker engine";
  } catch (error) {
    if (abortSignal.aborted) return `no answer within ${patienceMs / 1000} s`;
    return CAUSES[codeOf(error) ?? ""] ?? messageOf(error);
  }
}

async function requireAnswer(address: string, source?: string): Promise<void> {
  const fault = await faultAt(address, NAMED_PATIENCE_MS);
  if (!fault) return;
  const cause = `no Docker engine answers at ${showAddress(address)}${source ? `, which ${source} names` : ""}`;
  if (address.startsWith("ssh://"))
    throw new FleetError(
      `${cause}\n${indent(fault)}\nMake this work with no prompt, since fleet answers none: ${sshTrial(address)}`,
    );
  const otherwise = source === "DOCKER_HOST" ? ", or correct DOCKER_HOST" : source ? ", or pick another context" : "";
  const fix = fault === DENIED ? GET_ACCESS : `Start that engine${otherwise}`;
  throw new FleetError(`${cause} (${oneLine(fault)})\n${fix}, and check it with: docker version`);
}

/** One at a time, because to connect to some sockets is to start their engine. */
export async function firstAnswering(candidates: Candidate[], patienceMs = SEARCH_PATIENCE_MS): Promise<Candidate> {
  const width = Math.max(...candidates.map(({ source }) => source.length));
  const tried: string[] = [];
  let denied = false;
  for (const { address, source } of candidates) {
    const fault = await faultAt(address, patienceMs);
    if (!fault) return { address, source };
    denied ||= fault === DENIED;
    tried.push(`  ${source.padEnd(width)}  ${address} (${oneLine(fault, 100)})`);
  }
  const fix = denied ? GET_ACCESS : "Start Docker, or point DOCKER_HOST at your engine";
  throw new FleetError(
    `no Docker engine answers. Neither DOCKER_HOST nor a Docker context names one, so these were tried:\n${tried.join("\n")}\n${fix}, and check it with: fleet doctor`,
  );
}

/** The engine that the user named, and then no other. With none named, the first of the usual ones that answers. */
export async function locateEngine(env: NodeJS.ProcessEnv): Promise<Candidate> {
  const named = namedEngine(env);
  if (!named) return firstAnswering(usualEngines(env, process.platform, process.getuid?.() ?? 0));
  await requireAnswer(named.address, named.source);
  return named;
}

export const findEngine = async (env: NodeJS.ProcessEnv) => (await locateEngine(env)).address;

export async function connectEngine(found: string | Promise<string>): Promise<Docker> {
  const address = await found;
  await requireAnswer(address);
  return clientFor(address);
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
