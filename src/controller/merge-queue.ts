import { Refusal, tipOf } from "../board/board.ts";
import { describeMinds } from "../board/checks.ts";
import type { ControllerMove, MoveOf } from "../board/moves.ts";
import { nextStep } from "../board/queue.ts";
import type { Store } from "../board/store.ts";
import type { Line, Project, Task } from "../board/types.ts";
import { makeCommit, type Person } from "../git/objects.ts";
import { replay } from "../git/replay.ts";
import type { Repo } from "../git/run.ts";
import { inert, oneLine } from "../text.ts";

/** The developer's message. The trailers are fleet's alone. */
export function commitMessage({ is, work, writers, verdict }: Task): string {
  const written = work?.message.trim() || `${is.title}\n\n${work?.summary ?? ""}`;
  const body =
    inert(written)
      .replace(/^[ \t]*Fleet-[\w-]+\s*:.*$/gim, "")
      .trim() || is.title;
  const reviewer = oneLine(describeMinds(verdict?.minds ?? []));
  return `${body}\n\nFleet-Task: ${is.id}\nFleet-Writer: ${oneLine(describeMinds(writers))}\nFleet-Reviewer: ${reviewer}\n`;
}

/** Replays tasks onto a line, one commit each. A task is blamed only for what it does to the line itself. */
async function replayBatch(
  repo: Repo,
  author: Person,
  project: string,
  line: Line,
  tasks: Task[],
): Promise<ControllerMove> {
  const onto = tipOf(line).commit;
  const entries: MoveOf<"propose">["entries"] = [];
  const postponed = new Set<number>();
  for (const task of tasks) {
    const { work, is } = task;
    if (!work) throw new Error(`task ${is.id} is queued with no work`);
    const tip = entries.at(-1) ?? tipOf(line);
    const { tree, conflicts } = await replay(repo, work, tip);
    const onBase = tree === tip.tree ? await replay(repo, work, line.base) : undefined;
    const absorbed = onBase?.tree === line.base.tree && onBase.conflicts.length === 0;
    if (entries.length === 0 && conflicts.length > 0) return { type: "conflict", task: is.id, onto, files: conflicts };
    if (entries.length === 0 && absorbed) return { type: "absorb", task: is.id, onto };
    if (conflicts.length > 0 || absorbed || is.depends.some((id) => postponed.has(id))) {
      postponed.add(is.id);
      continue;
    }
    const commit = await makeCommit(repo, { tree, parents: [tip.commit], message: commitMessage(task), author });
    entries.push({ task: is.id, from: work.commit, commit, tree });
  }
  return { type: "propose", project, onto, entries };
}

/** Takes the next step of a project's merge queue, if there is one. */
export async function advanceQueue(store: Store, author: Person, project: Project): Promise<void> {
  const next = nextStep(store.board, project);
  if (!next) return;
  const move: ControllerMove =
    next.step === "replay"
      ? await replayBatch(store.upstream, author, project.name, next.line, next.tasks)
      : next.step === "adopt"
        ? { type: "adopt", project: project.name }
        : { type: "propose", project: project.name, onto: tipOf(next.line).commit, entries: [] };
  try {
    await store.move("controller", move);
  } catch (error) {
    // The board changed during the replay, and that change wakes the queue again.
    if (!(error instanceof Refusal)) throw error;
  }
}
