import { isBuilt, makesChange, overlap, taskOf } from "../board/board.ts";
import type { Board, Entry, Line } from "../board/types.ts";
import { FleetError, usageError } from "../errors.ts";
import { makeCommit, type NewCommit } from "../git/objects.ts";
import { replay } from "../git/replay.ts";
import { gitList, type Repo } from "../git/run.ts";

export type Authorship = Required<Pick<NewCommit, "author" | "date" | "message">>;

/** Who made each of these commits, when, and with what message. */
export async function readAuthorship(repo: Repo, commits: string[]): Promise<Map<string, Authorship>> {
  const args = ["log", "-z", "--no-walk", "--stdin", "--format=%H%n%an%n%ae%n%aI%n%B"];
  const records = commits.length > 0 ? await gitList(repo, args, { input: `${commits.join("\n")}\n` }) : [];
  return new Map(
    records.map((record) => {
      const [commit = "", name = "", email = "", date = "", ...message] = record.split("\n");
      return [commit, { author: { name, email }, date: new Date(date), message: message.join("\n") }];
    }),
  );
}

/** These done tasks and all that they depend on that has not landed. */
export function withDependencies(board: Board, entries: Entry[], ids: number[]): Set<number> {
  const present = new Set(entries.map((entry) => entry.task));
  const absent = ids.map((id) => taskOf(board, id)).find(({ is }) => !present.has(is.id));
  if (absent) {
    const why = isBuilt(absent)
      ? `in the project ${absent.is.project}`
      : makesChange(absent.is.kind)
        ? `in ${absent.state}`
        : `of the kind ${absent.is.kind}, and has no change`;
    throw usageError(
      `task ${absent.is.id} cannot land: it is ${why}\nNothing was changed. To see what is done, run: fleet task list`,
    );
  }
  const wanted = new Set(ids);
  for (const id of wanted) for (const other of taskOf(board, id).is.depends) if (present.has(other)) wanted.add(other);
  return wanted;
}

/** A task does not apply without others that came before it on integration. */
export class MissingTasks extends FleetError {
  constructor(
    task: number,
    files: string[],
    readonly missing: number[],
    wanted: Set<number>,
  ) {
    const all = [...wanted, ...missing].sort((a, b) => a - b);
    super(
      `cannot close: task ${task} conflicts in ${files.join(", ")} without task ${missing.join(", ")}\nNothing was changed. To land them together, run: fleet close --task ${all.join()}`,
    );
  }
}

/** Builds lines of some of integration's tasks. The same tasks on the same base always give the same commits. */
export class Stacker {
  private authorship: Promise<Map<string, Authorship>> | undefined;
  private readonly made = new Map<string, Entry>();

  constructor(
    private readonly upstream: Repo,
    private readonly board: Board,
    private readonly line: Line,
  ) {}

  async stack(wanted: Set<number>): Promise<Entry[]> {
    const entries: Entry[] = [];
    for (const [at, entry] of this.line.entries.entries()) {
      if (!wanted.has(entry.task)) continue;
      // Until a task is left out, integration's own commits serve.
      entries.push(at === entries.length ? entry : await this.replayOn(entries, entry, wanted));
    }
    return entries;
  }

  private async replayOn(beneath: Entry[], entry: Entry, wanted: Set<number>): Promise<Entry> {
    const { upstream, line } = this;
    const tip = beneath.at(-1) ?? line.base;
    const key = `${tip.commit} ${entry.task}`;
    const known = this.made.get(key);
    if (known) return known;

    const before = line.entries.slice(0, line.entries.indexOf(entry));
    const { work } = taskOf(this.board, entry.task);
    if (!work) throw new Error(`task ${entry.task} is done with no work`);
    const { tree, conflicts } = await replay(upstream, work, tip);
    if (conflicts.length > 0) {
      const leftOut = before.map(({ task }) => task).filter((id) => !wanted.has(id));
      const involved = leftOut.filter((id) => overlap(taskOf(this.board, id).work?.files, conflicts));
      throw new MissingTasks(entry.task, conflicts, involved.length > 0 ? involved : leftOut, wanted);
    }
    this.authorship ??= readAuthorship(
      upstream,
      line.entries.map(({ commit }) => commit),
    );
    const commit = await makeCommit(upstream, {
      ...((await this.authorship).get(entry.commit) as Authorship),
      tree,
      parents: [tip.commit],
    });
    this.made.set(key, { ...entry, commit, tree });
    return { ...entry, commit, tree };
  }
}
