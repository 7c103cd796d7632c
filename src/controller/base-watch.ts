import { dirname, join } from "node:path";
import type { FSWatcher } from "chokidar";
import type { Place } from "../config/place.ts";
import { watchFiles } from "../watch.ts";

/** So that a burst of commits causes one rebuild. */
const QUIET_MS = 2_000;

/** Notices when the user's base branches may have moved. */
export class BaseWatch {
  private watcher: FSWatcher | undefined;
  private timer: NodeJS.Timeout | undefined;
  private watched = "";

  constructor(
    private readonly place: Place,
    private readonly onMoved: () => void,
  ) {}

  async follow(bases: string[]): Promise<void> {
    const gitDir = dirname(this.place.state);
    const refs = [...new Set(bases)].flatMap((base) => [`refs/heads/${base}`, `refs/remotes/${base}`]);
    const files = [...refs, "packed-refs", "reftable/tables.list"].map((name) => join(gitDir, name));
    if (files.join() === this.watched) return;
    await this.close();
    this.watched = files.join();
    this.watcher = watchFiles(gitDir, files, this.stir).on("error", (error) =>
      console.error("cannot watch the base branches:", error),
    );
  }

  async close(): Promise<void> {
    await this.watcher?.close();
    clearTimeout(this.timer);
  }

  private readonly stir = (): void => {
    clearTimeout(this.timer);
    this.timer = setTimeout(this.onMoved, QUIET_MS);
  };
}
