import { Duplex, type Readable } from "node:stream";

export class TooLarge extends Error {}

/** Past the limit the rest is read and dropped, so that the sender can still be given an answer. */
export function readCapped(source: Readable, limit: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    source.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= limit) chunks.push(chunk);
      else reject(new TooLarge(`more than ${limit} bytes`));
    });
    source.once("end", () => resolve(Buffer.concat(chunks)));
    source.once("error", reject);
    source.once("close", () => reject(new Error("the connection closed early")));
  });
}

/** Joins two connections. When one goes, the other is ended, not aborted: many aborts end an HTTP/2 session. */
export function splice(a: Duplex, b: Duplex): void {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const) {
    from.on("error", () => {}).pipe(to);
    from.once("close", () => {
      to.unpipe(from);
      to.end().resume();
    });
  }
}

/**
 * An HTTP/2 stream as a connection for an HTTP/1 server. Such a server ends a batch of writes with an empty one,
 * and given that, Node 20 frees the batch early and sends whatever then lies in that memory.
 */
export function asConnection(stream: Duplex): Duplex {
  const connection = new Duplex({
    read: () => stream.resume(),
    write: (chunk: Buffer, _, done) => (chunk.length > 0 ? stream.write(chunk, done) : done()),
    final: (done) => stream.end(done),
    destroy(error, done) {
      stream.end().resume();
      done(error);
    },
  });
  stream.on("data", (chunk) => connection.destroyed || connection.push(chunk) || stream.pause());
  stream.once("end", () => connection.push(null)).once("close", () => connection.destroy());
  return connection;
}
