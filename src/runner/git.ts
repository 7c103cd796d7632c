import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import type { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";

interface GitCall {
  input?: string | Readable;
  output?: Writable;
  env?: NodeJS.ProcessEnv;
  /** Exit codes besides 0 that are no failure. */
  answers?: number[];
}

/** git on the working tree `dir`, through the runner's own git folder `store`. */
export class Git {
  constructor(
    readonly dir: string,
    readonly store: string,
  ) {}

  async run(args: string[], { input, output, env, answers = [] }: GitCall = {}): Promise<string> {
    // An agent or a check may have removed it.
    mkdirSync(this.dir, { recursive: true });
    const own = { GIT_DIR: this.store, GIT_WORK_TREE: this.dir, GIT_CONFIG_NOSYSTEM: "1", LC_ALL: "C" };
    const child = spawn("git", args, { cwd: this.dir, env: { PATH: process.env.PATH, ...own, ...env } });
    child.stdin.on("error", () => {});
    if (typeof input === "object") input.once("close", () => child.stdin.end()).pipe(child.stdin);
    else child.stdin.end(input);
    if (output) child.stdout.pipe(output).once("close", () => child.stdout.resume());
    const [[code], stdout, stderr] = await Promise.all([
      once(child, "close"),
      output ? "" : text(child.stdout),
      text(child.stderr),
    ]);
    if (code !== 0 && !answers.includes(code))
      throw new Error(`git ${args[0]} failed in the workspace: ${stderr.trim()}`);
    return stdout.replace(/\n$/, "");
  }

  /** The entries of a command that was given `-z`. */
  async list(args: string[], call?: GitCall): Promise<string[]> {
    return (await this.run(args, call)).split("\0").filter(Boolean);
  }
}
