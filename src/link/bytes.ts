import type { Duplex, Readable } from "node:stream";

export class TooLarge extends Error {}

/** Past the limit the rest is read and dropped, so that the sender can still be given an answer. */
export function readCapped(source: Readable, limit: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    source.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= limit) chunks.push(chunk);
      else if (chunks.splice(0).length > 0 || size === chunk.length) reject(new TooLarge(`more than ${limit} bytes`));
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
