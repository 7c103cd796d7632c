import { Agent } from "node:https";
import { join } from "node:path";
import Docker from "dockerode";
import { FleetError } from "../errors.ts";
import { readIfPresent } from "../files.ts";
import { showAddress } from "./addresses.ts";
import { sshAgent } from "./ssh.ts";

function tcpOptions({ hostname, port, searchParams }: URL): object {
  const certs = searchParams.get("certs");
  if (!certs) return { protocol: "http", host: `http://${hostname}`, port: port || 2375 };
  const [ca, cert, key] = ["ca", "cert", "key"].map((name) => readIfPresent(join(certs, `${name}.pem`)));
  const rejectUnauthorized = searchParams.get("verify") !== "false";
  const agent = new Agent({ keepAlive: true, ca, cert, key, rejectUnauthorized });
  return { protocol: "https", host: `https://${hostname}`, port: port || 2376, agent };
}

function optionsFor(address: string): object {
  if (/^unix:\/\/./.test(address)) return { socketPath: address.slice("unix://".length) };
  if (address.startsWith("ssh://")) return { protocol: "http", host: "docker", agent: sshAgent(address) };
  const url = URL.parse(address);
  if (url?.protocol === "tcp:" && url.hostname) return tcpOptions(url);
  throw new FleetError(
    `fleet cannot reach an engine at ${showAddress(address)}\nSet DOCKER_HOST to a unix://, tcp:// or ssh:// address.`,
  );
}

/** dockerode mixes what DOCKER_HOST says into any options that it is given, so that is hidden from it. */
function create(options: object): Docker {
  const { DOCKER_HOST } = process.env;
  delete process.env.DOCKER_HOST;
  try {
    return new Docker(options);
  } finally {
    if (DOCKER_HOST !== undefined) process.env.DOCKER_HOST = DOCKER_HOST;
  }
}

const clients = new Map<string, Docker>();

/** One for each address, so that its connections are used again. */
export function clientFor(address: string): Docker {
  const client = clients.get(address) ?? create(optionsFor(address));
  clients.set(address, client);
  return client;
}
