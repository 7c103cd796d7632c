import { existsSync } from "node:fs";
import { listTree, readBlobs, resolve, type TreeEntry } from "../git/read.ts";
import { git, type Repo } from "../git/run.ts";
import { emptyBoard } from "./board.ts";
import { BOARD_REF, parseBoard } from "./layout.ts";
import type { Board } from "./types.ts";

export interface Snapshot {
  board: Board;
  /** Undefined before the first move. */
  commit: string | undefined;
  entries: TreeEntry[];
}

/** By blob id. A command that reads the board again gets from git only the files that have changed. */
let lastRead = new Map<string, string | undefined>();

/** The board at one commit. Needs no lock and no controller. */
export async function readSnapshot(upstream: Repo, at = BOARD_REF): Promise<Snapshot> {
  const commit = existsSync(upstream.dir) ? await resolve(upstream, at) : undefined;
  if (!commit) return { board: emptyBoard(), commit, entries: [] };
  const entries = await listTree(upstream, commit);
  const blobs = entries.filter((entry) => entry.type === "blob");
  const contents = new Map(blobs.map(({ oid }) => [oid, lastRead.get(oid)]));
  const missing = [...contents.keys()].filter((oid) => contents.get(oid) === undefined);
  for (const [at, text] of (missing.length > 0 ? await readBlobs(upstream, missing) : []).entries())
    contents.set(missing[at] ?? "", text);
  lastRead = contents;
  return { board: parseBoard(new Map(blobs.map(({ path, oid }) => [path, contents.get(oid) ?? ""]))), commit, entries };
}

export async function readBoard(upstream: Repo): Promise<Board> {
  return (await readSnapshot(upstream)).board;
}

/** Each move's commit names the tasks that it touched, in lines of this form. */
export const taskTrailer = (id: number) => `Task: ${id}`;

export interface PastMove {
  at: string;
  by: string;
  summary: string;
}

export async function readHistory(upstream: Repo, id: number): Promise<PastMove[]> {
  const args = ["log", "--reverse", `--grep=^${taskTrailer(id)}$`, "--format=%aI%x00%an%x00%s", BOARD_REF, "--"];
  return (await git(upstream, args)).split("\n").map((line) => {
    const [at = "", by = "", summary = ""] = line.split("\0");
    return { at, by, summary };
  });
}
