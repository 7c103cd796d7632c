import { fileURLToPath } from "node:url";

/** A file of the package. Every bundle is directly in `dist/`, as this source file is in `src/`. */
export function shipped(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}
