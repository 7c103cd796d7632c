import { once } from "node:events";
import { createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { parseHost } from "../../src/config/hosts.ts";
import { readProviders } from "../../src/config/providers.ts";
import { Allowance } from "../../src/controller/allowance.ts";
import { createEgressProxy } from "../../src/gateway/egress.ts";
import { createGateway } from "../../src/gateway/models.ts";
import { Ledger } from "../../src/ledger/ledger.ts";
import { priceOf } from "../../src/ledger/prices.ts";
import { KEYS, mockModel, serve, USAGE } from "../kit/mock-model.ts";
import { scratch } from "../kit/repository.ts";

const CALLER = { claim: "run", project: "shop", task: 1, agent: "developer-1", role: "developer" };
const ROUTES = ["/anthropic/v1/messages?beta=true", "/openai/v1/responses"];

async function gateway(step, admit = () => CALLER) {
  const model = await mockModel(() => step);
  const ledger = new Ledger({ state: scratch() });
  const url = await serve(createGateway({ providers: readProviders(model.env), ledger, admit, answered() {} }));
  const headers = { "x-api-key": "dummy", authorization: "Bearer dummy", "anthropic-beta": "kept" };
  const call = (path, { stream = true, ...more } = {}) =>
    fetch(url + path, { method: "POST", headers, body: JSON.stringify({ model: "asked", stream }), ...more });
  return { model, ledger, call };
}

test.for(
  ROUTES.flatMap((route) => [
    [route, true],
    [route, false],
  ]),
)("%s, streamed: %s, gets the real key, and its model and usage are recorded", async ([route, stream]) => {
  const { model, ledger, call } = await gateway({ text: "hi", model: "answered" });
  expect(await (await call(route, { stream })).text()).toContain('"hi"');
  const [{ url, api, headers }] = model.calls;
  expect(url).toBe(route.replace(/^\/\w+/, ""));
  expect([headers["x-api-key"], headers.authorization]).toEqual(
    api === "anthropic" ? [KEYS.anthropic, undefined] : [undefined, `Bearer ${KEYS.openai}`],
  );
  expect(headers["anthropic-beta"]).toBe("kept");
  expect(ledger.runsOf(1)).toMatchObject([{ model: "answered", calls: 1, ...USAGE }]);
});

test.for(ROUTES)("%s streams without buffering, and is metered to its end when the agent has gone", async (route) => {
  let resume = () => {};
  const { ledger, call } = await gateway({ text: "hi", pause: new Promise((resolve) => (resume = resolve)) });
  const reader = (await call(route)).body.getReader();
  expect(new TextDecoder().decode((await reader.read()).value)).toMatch(/^event: (message_start|response.created)/);
  expect(ledger.modelsOf("run")).toMatchObject([{ model: "asked" }]);
  await reader.cancel();
  resume();
  await expect.poll(() => ledger.runsOf(1)).toMatchObject([USAGE]);
});

test("a stream that the provider cuts is cut for the agent too", async () => {
  const { ledger, call } = await gateway({ text: "hi", cut: true });
  await expect((await call(ROUTES[0])).text()).rejects.toThrow();
  expect(ledger.runsOf(1)).toMatchObject([{ input: USAGE.input }]);
});

test("only model calls are forwarded, and only for an agent that is admitted", async () => {
  const open = await gateway({ text: "hi" });
  for (const path of [
    "/anthropic/v1/files",
    "/anthropic/v1/messages/batches",
    "/openai/v1/responses/../files",
    "/openai/v1/responses/x",
  ]) {
    expect((await open.call(path)).status).toBe(404);
  }
  expect((await open.call(ROUTES[0], { method: "PUT" })).status).toBe(404);
  expect((await open.call(ROUTES[0], { body: "{}" })).status).toBe(402);
  const shut = await gateway({ text: "hi" }, () => "this agent holds no task");
  expect(await (await shut.call(ROUTES[1])).text()).toContain("fleet: this agent holds no task");
  expect([...open.model.calls, ...shut.model.calls]).toEqual([]);
});

test("a key that the provider quotes in an error does not reach the agent", async () => {
  const { ledger, call } = await gateway({
    status: 401,
    error: { message: `bad ${KEYS.openai}` },
    headers: { "x-seen": KEYS.openai },
  });
  const reply = await call(ROUTES[1]);
  expect([reply.status, reply.headers.get("x-seen"), (await reply.json()).error.message]).toEqual([
    401,
    "[key]",
    "bad [key]",
  ]);
  expect(ledger.modelsOf("run")).toEqual([]);
});

test("a model with no known price is never free", () => {
  const known = priceOf("anthropic", "claude-sonnet-4-5", { input: 100_000, cacheRead: 0, cacheWrite: 0, output: 0 });
  expect(known.usd).toBeCloseTo(0.3);
  for (const provider of ["anthropic", "openai"]) {
    expect(priceOf(provider, "never-heard-of", USAGE)).toEqual({
      usd: expect.toSatisfy((usd) => usd > 0),
      estimated: true,
    });
  }
});

test("a reply that cannot be passed on is a bad gateway, not a crash", async () => {
  const site = new URL(await serve(createServer((each) => each.socket.end("HTTP/1.1 099 Odd\r\n\r\n"))));
  const proxy = await serve(createEgressProxy({ allowed: () => [parseHost(site.host)], refused() {} }));
  expect((await once(request(proxy, { path: site.href }).end(), "response"))[0].statusCode).toBe(502);
});

test("an outage pauses a provider's agents for longer each time, and then leaves it to the user", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const allowance = new Allowance({ day: 1, task: 1 }, {}, new Ledger({ state: scratch() }), () => undefined);
  const [codex, claude] = ["codex", "claude"].map((name) => ({ cli: { name } }));
  const pauses = Array.from({ length: 5 }, () => {
    allowance.answered(CALLER, "openai", { provider: "openai", status: 502, headers: {}, body: "refused" });
    expect(allowance.excuse(CALLER, true).cause).toBe("stopped");
    const pause = (allowance.holdOn(codex).until - Date.now()) / 60_000;
    vi.advanceTimersByTime(3_600_000);
    return pause;
  });
  expect(pauses).toEqual([0.5, 2, 10, 30, Number.NaN]);
  expect([allowance.holdOn(codex).reason, allowance.holdOn(claude)]).toEqual([
    expect.stringContaining("restart the fleet"),
    undefined,
  ]);
});

test("the egress proxy reaches allowed hosts, and tells the others how to be allowed", async () => {
  const reached = [];
  const site = () =>
    serve(createServer((each, response) => response.end(`page ${reached.push(each.url)}`))).then((url) => new URL(url));
  const [allowed, other, refused] = [await site(), await site(), []];
  const proxy = await serve(
    createEgressProxy({ allowed: () => [parseHost(allowed.host)], refused: (host) => refused.push(host) }),
  );
  const get = async (url) => text((await once(request(proxy, { path: `${url}a` }).end(), "response"))[0]);
  const tunnel = (url) => once(request(proxy, { method: "CONNECT", path: url.host }).end(), "connect");

  expect(await get(allowed)).toBe("page 1");
  const [, socket] = await tunnel(allowed);
  socket.write("GET /b HTTP/1.0\r\n\r\n");
  expect(await text(socket)).toContain("page 2");

  expect(await get(other)).toContain(`fleet allow ${other.host}`);
  expect((await tunnel(other))[0]).toMatchObject({
    statusCode: 403,
    statusMessage: expect.stringContaining(`fleet allow ${other.host}`),
  });
  expect([reached, refused]).toEqual([
    ["/a", "/b"],
    [other.host, other.host],
  ]);
});
