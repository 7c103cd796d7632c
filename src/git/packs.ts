import type { Readable, Writable } from "node:stream";
import { type Repo, runGit } from "./run.ts";

/** Writes everything that `wanted` needs and `known` does not already reach. */
export async function sendPack(repo: Repo, wanted: string[], known: string[], output: Writable): Promise<void> {
  const input = [...wanted, ...known.map((commit) => `^${commit}`)].map((line) => `${line}\n`).join("");
  await runGit(repo, ["pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset"], { input, output });
}

const PUSH_LIMIT_BYTES = 1024 ** 3;

/** Stores an untrusted pack. git refuses malformed objects, `.git` paths and links to objects it lacks. */
export async function acceptPack(repo: Repo, input: Readable): Promise<void> {
  await runGit(repo, ["unpack-objects", "-q", "--strict", `--max-input-size=${PUSH_LIMIT_BYTES}`], { input });
}
