import { execFileSync } from "node:child_process";
import { existsSync, linkSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Job } from "../link/protocol.ts";
import { Git } from "./git.ts";
import { accepted, type Link } from "./link.ts";
import { changeTime, LEFTOVERS, snapshot } from "./snapshot.ts";

/** The files through which a repository speaks to a coding CLI. */
const STEERING = ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", ".mcp.json"]
  .concat([".claude", ".codex", ".agents"].flatMap((folder) => [folder, `${folder}/**`]))
  .map((pattern) => `:(glob,icase)**/${pattern}`);

const IDENTITY = "[user]\n\tname = fleet agent\n\temail = fleet@localhost\n[gc]\n\tauto = 0\n";
/** Ignored even where the repository has not got round to saying so. */
const NEVER_WORK = "node_modules/\n.venv/\n__pycache__/\n";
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

/**
 * The agent's clone. The runner works on it through a git folder of its own, the store, and gives each job a
 * new `.git` that borrows the store's objects. No setting or hook that an agent leaves there affects the runner.
 */
export class Workspace {
  readonly dir: string;
  private readonly store: string;
  private readonly git: Git;
  private known: string[] = [];

  constructor(
    home: string,
    private readonly link: Link,
  ) {
    this.dir = join(home, "repo");
    this.store = join(home, "store.git");
    this.git = new Git(this.dir, this.store);
    for (const folder of ["objects", "refs"]) mkdirSync(join(this.store, folder), { recursive: true });
    writeFiles(this.store, { HEAD: "ref: refs/heads/none\n", config: IDENTITY, "info/exclude": NEVER_WORK });
    rmSync(join(this.store, "index.lock"), { force: true });
  }

  /** Leaves exactly the job's commit in the folder: nothing of an earlier job, ignored files included. */
  async checkOut({ commit, also, branch, shallow }: Job): Promise<void> {
    const boundary: Record<string, string> = shallow ? { shallow } : {};
    writeFiles(this.store, { [LEFTOVERS]: "[]", ...boundary });
    await this.fetch([commit, ...also]);
    const reset = async () => {
      removeAll(join(this.dir, ".git"));
      await this.git.run(["read-tree", "--reset", "-u", commit]);
      await this.git.run(["clean", "-ffdxq"]);
    };
    await reset().catch(() => {
      for (const path of [this.dir, join(this.store, "index")]) removeAll(path);
      return reset();
    });
    writeFiles(join(this.dir, ".git"), {
      HEAD: `ref: refs/heads/${branch}\n`,
      [`refs/heads/${branch}`]: `${commit}\n`,
      "objects/info/alternates": `${join(this.store, "objects")}\n`,
      config: IDENTITY,
      "info/exclude": NEVER_WORK,
      ...boundary,
    });
    linkSync(join(this.store, "index"), join(this.dir, ".git/index"));
  }

  /** Puts the base's instruction files in place of the branch's, so that a change cannot brief its own reviewer. */
  async restoreRules(base: string, commit: string): Promise<void> {
    const changed = await this.git.run(["diff", "--name-only", "--no-renames", "-z", base, commit, "--", ...STEERING]);
    const args = [
      "--literal-pathspecs",
      "restore",
      `--source=${base}`,
      "--pathspec-from-file=-",
      "--pathspec-file-nul",
    ];
    if (changed) await this.git.run(args, { input: changed });
  }

  /** Writes out a tree that has been fetched, away from the workspace. */
  async extract(tree: string, folder: string): Promise<void> {
    mkdirSync(folder, { recursive: true });
    const env = { GIT_INDEX_FILE: `${folder}.index`, GIT_WORK_TREE: folder };
    await this.git.run(["read-tree", "--reset", "-u", tree], { env });
    rmSync(env.GIT_INDEX_FILE, { force: true });
  }

  /** Notes what `setup` left lying about, which is no part of the change unless the agent touches it. */
  async noteLeftovers(): Promise<void> {
    const paths = await this.git.list(["ls-files", "-z", "--others", "--exclude-standard"]);
    writeFiles(this.store, {
      [LEFTOVERS]: JSON.stringify(paths.map((path) => [path, changeTime(join(this.dir, path))])),
    });
  }

  /** While the agent has a stash, the working tree is not the whole of its work. */
  hasStash(): boolean {
    return existsSync(join(this.dir, ".git/refs/stash"));
  }

  async unstash(): Promise<void> {
    await this.git.run(["stash", "pop"], { env: { GIT_DIR: join(this.dir, ".git") }, answers: [1, 128] });
  }

  /** Commits the working tree as it is, and pushes that to the claim's ref. The agent's `.git` is left as it was. */
  async save(claim: string, from: string, parents: string[], largestFile?: number): Promise<string> {
    const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: join(this.dir, ".git/objects") };
    const tree = await snapshot(this.git, env, from, largestFile);
    const commit = await this.git.run(
      ["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent]), "-m", "Work on a task"],
      { env },
    );

    const stream = this.link.open("push", { claim, commit });
    const input = [commit, ...[from, ...parents].map((known) => `^${known}`), ""].join("\n");
    await Promise.all([
      accepted(stream),
      this.git.run(["pack-objects", "-q", "--revs", "--stdout"], { env, input, output: stream }),
    ]);
    stream.resume();
    return commit;
  }

  private async fetch(commits: string[]): Promise<void> {
    const want = [...new Set(commits)].filter((commit) => !this.known.includes(commit));
    if (want.length > 0) {
      const stream = this.link.open("fetch", { want, have: this.known }).end();
      await accepted(stream);
      await this.git.run(this.known.length > 0 ? ["unpack-objects", "-q"] : ["index-pack", "--stdin"], {
        input: stream,
      });
    }
    this.known = [...new Set([...commits, ...this.known])].slice(0, REMEMBERED_COMMITS);
  }
}
