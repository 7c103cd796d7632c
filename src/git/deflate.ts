import { deflateSync } from "node:zlib";

/** Stands in for pako, which isomorphic-git compresses with, in the bundle. */
export default { deflate: (bytes: Uint8Array) => deflateSync(bytes, { level: 1 }) };
