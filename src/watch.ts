import { type FSWatcher, watch } from "chokidar";

/**
 * Watches a few files under one folder, whether or not they exist yet. It also calls once when it is ready, for what
 * changed meanwhile. The folders on the way are watched too, because git removes and remakes them as it packs refs.
 */
export function watchFiles(root: string, files: string[], onChange: (path?: string) => void): FSWatcher {
  const ignored = (path: string) => !files.some((file) => file === path || file.startsWith(`${path}/`));
  return watch(root, { ignored, ignoreInitial: true, atomic: false })
    .on("all", (_, path) => onChange(path))
    .on("ready", () => onChange());
}
