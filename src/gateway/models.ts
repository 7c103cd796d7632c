import { once } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import * as z from "zod";
import type { Provider, ProviderName, Providers } from "../config/providers.ts";
import { messageOf } from "../errors.ts";
import type { Caller, Ledger, Usage } from "../ledger/ledger.ts";
import { readCapped } from "../link/bytes.ts";
import { endToEnd } from "./headers.ts";
import { Meter } from "./meter.ts";

/** The only requests that are ever sent on with a real key. */
const ROUTES = new Map<string, { provider: ProviderName; path: string; free?: boolean }>([
  ["/anthropic/v1/messages", { provider: "anthropic", path: "/v1/messages" }],
  ["/anthropic/v1/messages/count_tokens", { provider: "anthropic", path: "/v1/messages/count_tokens", free: true }],
  ["/openai/v1/responses", { provider: "openai", path: "/responses" }],
]);

const BODY_LIMIT = 64 * 1024 * 1024;
const SILENCE_LIMIT_MS = 10 * 60_000;
const WITHHELD =
  /^(authorization|x-api-key|api-key|cookie|accept-encoding|content-length|openai-organization|openai-project)$/;
const Body = z.object({ model: z.string().min(1).max(200) });

/** A provider's reply that was no success. */
export interface Rejection {
  provider: ProviderName;
  status: number;
  headers: http.IncomingHttpHeaders;
  body: string;
}

/** One agent's access to the models. */
export interface Access {
  providers: Providers;
  ledger: Ledger;
  /** The run that a call belongs to, or why the agent may make none. */
  admit(provider: ProviderName): Caller | string;
  /** Told how the provider answered each call. */
  answered(caller: Caller, provider: ProviderName, rejection?: Rejection): void;
  /** Told what each answered call used. */
  used?(usage: Usage): void;
}

/** These statuses make each CLI print the message and stop, where others would have it retry. */
function refuse(response: http.ServerResponse, message: string, status: number): void {
  const body = { type: "error", error: { type: "fleet_refusal", message: `fleet: ${message}` } };
  const headers = { "content-type": "application/json", "x-should-retry": String(status >= 500) };
  response.writeHead(status, headers).end(JSON.stringify(body));
}
const FINAL_STATUS = { anthropic: 402, openai: 400 };

async function send(
  { variable, secret, baseUrl }: Provider,
  path: string,
  request: http.IncomingMessage,
  body: Buffer,
) {
  const key = variable === "ANTHROPIC_API_KEY" ? { "x-api-key": secret } : { authorization: `Bearer ${secret}` };
  const headers = { ...endToEnd(request.headers, WITHHELD), ...key };
  const call = (baseUrl.startsWith("https:") ? https : http).request(baseUrl + path, { method: "POST", headers });
  call.setTimeout(SILENCE_LIMIT_MS, () => call.destroy(new Error("the provider fell silent")));
  call.on("error", () => {}).end(body);
  return ((await once(call, "response")) as [http.IncomingMessage])[0];
}

/** Passes a reply on as it arrives. It is read to its end even if the agent has gone, since it is billed anyway. */
async function relay(reply: http.IncomingMessage, response: http.ServerResponse, meter: Meter): Promise<void> {
  response.writeHead(reply.statusCode ?? 200, endToEnd(reply.headers, /^set-cookie$/)).flushHeaders();
  for await (const chunk of reply) {
    meter.feed(chunk);
    if (!response.destroyed) response.write(chunk);
  }
  meter.end();
}

async function handle(access: Access, request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
  const { pathname, search } = new URL(request.url ?? "/", "http://gateway");
  const route = request.method === "POST" ? ROUTES.get(pathname) : undefined;
  if (!route) return refuse(response, "the gateway forwards model calls only", 404);
  const deny = (reason: string) => refuse(response, reason, FINAL_STATUS[route.provider]);
  const provider = access.providers[route.provider];
  if (!provider) return deny(`this agent has no access to ${route.provider}`);
  let body: Buffer;
  let asked: string;
  try {
    body = await readCapped(request, BODY_LIMIT);
    asked = Body.parse(JSON.parse(body.toString())).model;
  } catch {
    return deny("a model call is JSON of at most 64 MB that names its model");
  }
  const { priceOf } = await import("../ledger/prices.ts");
  const caller = access.admit(route.provider);
  if (typeof caller === "string") return deny(caller);

  const call = route.free ? undefined : access.ledger.begin(caller, route.provider, asked);
  let [status, meter] = [502, new Meter(false)];
  try {
    const reply = await send(provider, route.path + search, request, body).catch((error) => {
      access.answered(caller, route.provider, {
        provider: route.provider,
        status,
        headers: {},
        body: messageOf(error),
      });
      throw error;
    });
    status = reply.statusCode ?? status;
    if (status < 300) {
      access.answered(caller, route.provider);
      meter = new Meter(reply.headers["content-type"]?.includes("event-stream") ?? false);
      await relay(reply, response, meter);
      if (call) access.used?.(meter.usage);
    } else {
      // Some servers quote the key that they rejected.
      const hide = (text: string) => text.replaceAll(provider.secret, "[key]");
      const text = hide((await readCapped(reply, BODY_LIMIT)).toString());
      const headers = JSON.parse(
        hide(JSON.stringify(endToEnd(reply.headers, /^(set-cookie|content-length|location)$/))),
      );
      access.answered(caller, route.provider, { provider: route.provider, status, headers, body: text });
      response.writeHead(status, { ...headers, ...(status === 401 && { "x-should-retry": "false" }) }).write(text);
    }
  } finally {
    const model = meter.model ?? asked;
    if (call)
      access.ledger.settle(call, { model, status, ...meter.usage, ...priceOf(route.provider, model, meter.usage) });
  }
  response.end();
}

/** It listens nowhere: the link hands it connections. */
export function createGateway(access: Access): http.Server {
  return http.createServer((request, response) => {
    handle(access, request, response).catch((error) => {
      if (response.headersSent) response.destroy();
      else refuse(response, `cannot reach the provider: ${messageOf(error)}`, 502);
    });
  });
}
