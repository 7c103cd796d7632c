import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { GitError, git, type Repo, spawnGit } from "./run.ts";

export interface RefUpdate {
  ref: string;
  /** Undefined deletes the ref. */
  to: string | undefined;
  /** When given, the update fails unless the ref is here. */
  from?: string;
}

export const NO_COMMIT = "0".repeat(40);

export async function listRefs(repo: Repo): Promise<Map<string, string>> {
  const lines = (await git(repo, ["for-each-ref", "--format=%(refname) %(objectname)"])).split("\n").filter(Boolean);
  return new Map(lines.map((line) => line.split(" ") as [string, string]));
}

interface Session {
  child: ChildProcessWithoutNullStreams;
  replies: AsyncIterator<string>;
  stderr: Promise<string>;
}

/** Ref transactions, one at a time, through a long-lived `git update-ref`. */
export class RefWriter {
  private session: Session | undefined;

  constructor(private readonly repo: Repo) {}

  async update(updates: RefUpdate[]): Promise<void> {
    this.session ??= this.open();
    const { child, replies, stderr } = this.session;
    const lines = updates.map(({ ref, to, from }) => `update ${ref} ${to ?? NO_COMMIT}${from ? ` ${from}` : ""}\n`);
    child.stdin.write(`start\n${lines.join("")}commit\n`);
    await replies.next();
    if ((await replies.next()).value === "commit: ok") return;
    this.close();
    throw new GitError(["update-ref"], (await stderr).trim());
  }

  close(): void {
    this.session?.child.stdin.end();
    this.session = undefined;
  }

  private open(): Session {
    const child = spawnGit(this.repo, ["update-ref", "--stdin"]);
    return { child, replies: createInterface(child.stdout)[Symbol.asyncIterator](), stderr: text(child.stderr) };
  }
}
