import type { IncomingHttpHeaders } from "node:http";

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|host)$/;

/** The headers that a proxy passes on. */
export function endToEnd(headers: IncomingHttpHeaders, withheld?: RegExp): IncomingHttpHeaders {
  return Object.fromEntries(
    Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name) && !withheld?.test(name)),
  );
}
