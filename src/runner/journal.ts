import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Outcome } from "../link/protocol.ts";

/** What a later runner in this container needs in order to hand in the job (invariant 9). */
export interface Entry {
  claim: string;
  task?: number;
  /** The commit that was checked out. */
  commit: string;
  /** Set once the workspace holds a developer's work: the parents of the commit to make of it. */
  parents?: string[];
  /** Set once the run has ended. */
  outcome?: Outcome;
}

export class Journal {
  private readonly path: string;

  constructor(root: string) {
    this.path = join(root, "journal.json");
  }

  read(): Entry | undefined {
    return existsSync(this.path) ? JSON.parse(readFileSync(this.path, "utf8")) : undefined;
  }

  write(entry: Entry): void {
    writeFileSync(`${this.path}.new`, JSON.stringify(entry));
    renameSync(`${this.path}.new`, this.path);
  }

  clear(): void {
    rmSync(this.path, { force: true });
  }
}
