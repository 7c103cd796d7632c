import { createServer, type IncomingHttpHeaders, type ServerHttp2Stream } from "node:http2";
import type { Duplex } from "node:stream";
import { ZodError } from "zod";
import { Refusal, refuseUnless } from "../board/board.ts";
import { messageOf } from "../errors.ts";
import { readCapped, TooLarge } from "../link/bytes.ts";
import * as protocol from "../link/protocol.ts";

/** What a runner can ask of the controller. Each request has passed its schema. */
export interface Services {
  calls: { [Name in protocol.Call]: (request: protocol.RequestOf<Name>) => Promise<protocol.ReplyOf<Name>> };
  /** Each calls `accept` before it writes to the stream. */
  streams: {
    [Name in protocol.Stream]: (about: protocol.AboutOf<Name>, stream: Duplex, accept: () => void) => Promise<void>;
  };
}

async function answer(services: Services, stream: ServerHttp2Stream, headers: IncomingHttpHeaders): Promise<void> {
  const name = headers[":path"]?.slice(1) ?? "";
  const accept = () => stream.respond({ ":status": 200 });
  if (Object.hasOwn(protocol.STREAMS, name)) {
    const about = protocol.STREAMS[name as protocol.Stream].parse(JSON.parse(String(headers.about)));
    return services.streams[name as protocol.Stream](about as never, stream, accept);
  }
  refuseUnless(Object.hasOwn(protocol.CALLS, name), "no such call");
  const body = await readCapped(stream, protocol.MESSAGE_LIMIT_BYTES);
  const request = protocol.CALLS[name as protocol.Call].request.parse(JSON.parse(body.toString()));
  const reply = await services.calls[name as protocol.Call](request as never);
  accept();
  stream.end(JSON.stringify(reply));
}

function fail(stream: ServerHttp2Stream, error: unknown): void {
  if (stream.destroyed || stream.closed) return;
  if (stream.headersSent) return void stream.destroy(new Error(messageOf(error)));
  const final = [Refusal, ZodError, SyntaxError, TooLarge].some((kind) => error instanceof kind);
  stream.respond({ ":status": final ? protocol.REFUSED : 500 });
  stream.end(messageOf(error).slice(0, 2_000)).resume();
}

/** Serves one runner until its link goes. */
export function serveLink(wire: Duplex, services: Services): Promise<void> {
  const server = createServer({ settings: protocol.HTTP2_SETTINGS, maxSessionMemory: 64 });
  server.on("stream", (stream, headers) => {
    stream.on("error", () => {});
    answer(services, stream, headers).catch((error) => fail(stream, error));
  });
  server.on("session", (session) => {
    session.setLocalWindowSize(protocol.SESSION_WINDOW);
    // Without an error, the streams' readers would take this for a clean end.
    wire.once("close", () => session.destroy(new Error("the link is gone")));
    session.once("close", () => wire.destroy());
  });
  return new Promise((resolve) => {
    if (wire.destroyed) return resolve();
    wire.once("close", resolve);
    server.emit("connection", wire);
  });
}
