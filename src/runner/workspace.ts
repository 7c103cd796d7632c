import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, linkSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import type { Job } from "../link/protocol.ts";
import { accepted, type Link } from "./link.ts";

/** The files through which a repository speaks to a coding CLI. */
const STEERING = ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", ".mcp.json"]
  .concat([".claude", ".codex", ".agents"].flatMap((folder) => [folder, `${folder}/**`]))
  .map((pattern) => `:(glob,icase)**/${pattern}`);

const IDENTITY = "[user]\n\tname = fleet agent\n\temail = fleet@localhost\n[gc]\n\tauto = 0\n";
const REMEMBERED_COMMITS = 32;

/** Removes a folder even if a tool made parts of it read-only, as Go does with its modules. */
export function removeAll(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    execFileSync("chmod", ["-R", "u+rwX", path]);
    rmSync(path, { recursive: true, force: true });
  }
}

function writeFiles(root: string, files: Record<string, string>): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}

interface GitCall {
  input?: string | Readable;
  output?: Writable;
  env?: NodeJS.ProcessEnv;
}

/**
 * The agent's clone. The runner works on it through a git folder of its own, the store, and gives each job a
 * new `.git` that borrows the store's objects. No setting or hook that an agent leaves there affects the runner.
 */
export class Workspace {
  readonly dir: string;
  private readonly store: string;
  private known: string[] = [];

  constructor(
    home: string,
    private readonly link: Link,
  ) {
    this.dir = join(home, "repo");
    this.store = join(home, "store.git");
    mkdirSync(this.dir, { recursive: true });
    for (const folder of ["objects", "refs"]) mkdirSync(join(this.store, folder), { recursive: true });
    writeFiles(this.store, { HEAD: "ref: refs/heads/none\n", config: IDENTITY });
    rmSync(join(this.store, "index.lock"), { force: true });
  }

  /** Leaves exactly the job's commit in the folder: nothing of an earlier job, ignored files included. */
  async checkOut({ commit, also, branch, shallow }: Job): Promise<void> {
    const boundary: Record<string, string> = shallow ? { shallow } : {};
    writeFiles(this.store, { "info/exclude": "", ...boundary });
    await this.fetch([commit, ...also]);
    const reset = async () => {
      removeAll(join(this.dir, ".git"));
      await this.git(["read-tree", "--reset", "-u", commit]);
      await this.git(["clean", "-ffdxq"]);
    };
    await reset().catch(() => {
      for (const path of [this.dir, join(this.store, "index")]) removeAll(path);
      mkdirSync(this.dir);
      return reset();
    });
    writeFiles(join(this.dir, ".git"), {
      HEAD: `ref: refs/heads/${branch}\n`,
      [`refs/heads/${branch}`]: `${commit}\n`,
      "objects/info/alternates": `${join(this.store, "objects")}\n`,
      config: IDENTITY,
      ...boundary,
    });
    linkSync(join(this.store, "index"), join(this.dir, ".git/index"));
  }

  /** Puts the base's instruction files in place of the branch's, so that a change cannot brief its own reviewer. */
  async restoreRules(base: string, commit: string): Promise<void> {
    const changed = await this.git(["diff", "--name-only", "--no-renames", "-z", base, commit, "--", ...STEERING]);
    const args = [
      "--literal-pathspecs",
      "restore",
      `--source=${base}`,
      "--pathspec-from-file=-",
      "--pathspec-file-nul",
    ];
    if (changed) await this.git(args, { input: changed });
  }

  /** Keeps what `setup` created out of the change, even where the repository does not ignore it. */
  async ignoreUntracked(): Promise<void> {
    const paths = await this.untracked(["--directory", "--no-empty-directory"]);
    const exclude = paths.map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&")}\n`).join("");
    for (const gitDir of [this.store, join(this.dir, ".git")]) writeFiles(gitDir, { "info/exclude": exclude });
  }

  /** A generator that runs `git init` in a subfolder would turn its files into a pointer to nothing. */
  async flattenNestedRepositories(): Promise<void> {
    const nested = (await this.untracked([])).filter((path) => path.endsWith("/"));
    for (const path of nested) removeAll(join(this.dir, path, ".git"));
  }

  /** Commits the working tree as it is, and pushes that to the claim's ref. The agent's `.git` is left as it was. */
  async save(claim: string, from: string, parents: string[]): Promise<string> {
    const index = join(this.store, `index-${process.pid}`);
    const env = { GIT_INDEX_FILE: index, GIT_ALTERNATE_OBJECT_DIRECTORIES: join(this.dir, ".git/objects") };
    const treeFrom = async (gitDir: string) => {
      for (const path of [index, `${index}.lock`]) rmSync(path, { force: true });
      // A link keeps the index's timestamp, which git needs to notice an edit made in the second of the checkout.
      linkSync(join(gitDir, "index"), index);
      await this.git(["add", "--all"], { env });
      return this.git(["write-tree"], { env });
    };
    // The agent's own index knows of ignored files that it added on purpose.
    const tree = await treeFrom(join(this.dir, ".git")).catch(() => treeFrom(this.store));
    const commit = await this.git(
      ["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent]), "-m", "Work on a task"],
      { env },
    );

    const stream = this.link.open("push", { claim, commit });
    const input = [commit, ...[from, ...parents].map((known) => `^${known}`), ""].join("\n");
    await Promise.all([
      accepted(stream),
      this.git(["pack-objects", "-q", "--revs", "--stdout"], { env, input, output: stream }),
    ]);
    stream.resume();
    return commit;
  }

  private async untracked(flags: string[]): Promise<string[]> {
    if (!existsSync(this.dir)) return [];
    return (await this.git(["ls-files", "-z", "--others", "--exclude-standard", ...flags])).split("\0").filter(Boolean);
  }

  private async fetch(commits: string[]): Promise<void> {
    const want = [...new Set(commits)].filter((commit) => !this.known.includes(commit));
    if (want.length > 0) {
      const stream = this.link.open("fetch", { want, have: this.known }).end();
      await accepted(stream);
      await this.git(this.known.length > 0 ? ["unpack-objects", "-q"] : ["index-pack", "--stdin"], { input: stream });
    }
    this.known = [...new Set([...commits, ...this.known])].slice(0, REMEMBERED_COMMITS);
  }

  private async git(args: string[], { input, output, env }: GitCall = {}): Promise<string> {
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
    if (code !== 0) throw new Error(`git ${args[0]} failed in the workspace: ${stderr.trim()}`);
    return stdout.replace(/\n$/, "");
  }
}
