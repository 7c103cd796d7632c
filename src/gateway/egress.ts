import { once } from "node:events";
import * as http from "node:http";
import { connect } from "node:net";
import type { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import { allows, type Host, parseHost, showHost } from "../config/hosts.ts";
import { splice } from "../link/bytes.ts";
import { endToEnd } from "./headers.ts";

export interface Policy {
  allowed(): Host[];
  refused(host: string): void;
}

type Target = Required<Host>;

/** Where a request may go, or the reason why it may not. */
function admit(policy: Policy, host: Host | undefined): Target | string {
  if (!host) return "fleet: not a host that the proxy can reach";
  const target = { name: host.name, port: host.port ?? 80 };
  if (allows(policy.allowed(), target.name, target.port)) return target;
  policy.refused(showHost(target));
  return `fleet: ${showHost(target)} is not allowed. The user can run: fleet allow ${showHost(target)}`;
}

export const addressOf = ({ name, port }: Target) => ({ host: name.replace(/^\[|\]$/g, ""), port });

function tunnel(policy: Policy, request: http.IncomingMessage, client: Duplex, head: Buffer): void {
  // Most tools show only the status line of a failed tunnel, so the reason goes there.
  const fail = (status: number, reason: string) =>
    client.end(`HTTP/1.1 ${status} ${reason}\r\ncontent-length: 0\r\n\r\n`).resume();
  client.on("error", () => {});
  const target = admit(policy, parseHost(request.url ?? ""));
  if (typeof target === "string") return void fail(403, target);
  const unreachable = (error: Error) => fail(502, `fleet: ${error.message}`);
  const server = connect({ ...addressOf(target), noDelay: true }).once("error", unreachable);
  server.once("connect", () => {
    server.off("error", unreachable).write(head);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    splice(client, server);
  });
}

function forward(policy: Policy, request: http.IncomingMessage, response: http.ServerResponse): void {
  const url = URL.parse(request.url ?? "");
  const target = admit(policy, url?.protocol === "http:" ? parseHost(url.href) : undefined);
  if (!url || typeof target === "string") return void response.writeHead(403, String(target)).end(`${target}\n`);
  const call = http.request({
    ...addressOf(target),
    method: request.method,
    path: url.pathname + url.search,
    headers: endToEnd(request.headers),
  });
  call.on("error", () => {});
  once(call, "response")
    .then(([reply]) => pipeline(reply, response.writeHead(reply.statusCode, endToEnd(reply.headers))))
    .catch((error) =>
      response.headersSent
        ? response.destroy()
        : response.writeHead(502, "Bad Gateway").end(`fleet: ${error.message}\n`),
    );
  response.once("close", () => response.writableFinished || call.destroy());
  request.pipe(call);
}

/** An HTTP proxy that reaches allowed hosts only. It listens nowhere: the link hands it connections. */
export function createEgressProxy(policy: Policy): http.Server {
  return http
    .createServer((request, response) => forward(policy, request, response))
    .on("connect", (request, client, head) => tunnel(policy, request, client, head));
}

/** Tools skip their proxy for loopback addresses, so an allowed port on the host's loopback is joined directly. */
export function forwardPort(policy: Policy, port: number, client: Duplex): void {
  const host = loopbackHosts(policy.allowed()).find((each) => each.port === port);
  if (host) splice(client, connect({ host: host.name, port, noDelay: true }));
  else client.end().resume();
}

export function loopbackHosts(allowed: Host[]): Target[] {
  return allowed.flatMap(({ name, port }) =>
    port && ["localhost", "127.0.0.1"].includes(name) ? [{ name, port }] : [],
  );
}
