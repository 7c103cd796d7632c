import { join } from "node:path";
import { Writable } from "node:stream";
import { growingLine, tasksIn, UNFINISHED } from "../board/board.ts";
import { examOfTask, failures } from "../board/checks.ts";
import { judgedPoint, subjectOf } from "../board/claims.ts";
import { taskBranch } from "../board/layout.ts";
import type { Lock, Task } from "../board/types.ts";
import { PROVIDER_OF, type Providers } from "../config/providers.ts";
import { readIfPresent } from "../files.ts";
import { loopbackHosts } from "../gateway/egress.ts";
import { makeCommit } from "../git/objects.ts";
import { replay, unresolved } from "../git/replay.ts";
import { type Repo, runGit } from "../git/run.ts";
import type { Job } from "../link/protocol.ts";
import { buildPrompt, DIFF_LIMIT, instructionsFor, planPrompt, reviewPrompt } from "../roles/prompt.ts";
import { readRepositoryRules } from "../roles/repository-rules.ts";
import type { Member } from "../roles/team.ts";
import type { Fleet } from "./fleet.ts";
import { CARRIED } from "./merge-queue.ts";

/** A verifier reaches no provider, a coding CLI its own, and a command any that has a key. */
export function providersOf({ providers }: Fleet, { cli }: Member): Providers {
  if (!cli) return {};
  return cli.name === "command" ? providers : { [PROVIDER_OF[cli.name]]: providers[PROVIDER_OF[cli.name]] };
}

const rulesByCommit = new Map<string, string>();

async function rulesAt(repo: Repo, commit: string): Promise<string> {
  const rules = rulesByCommit.get(commit) ?? (await readRepositoryRules(repo, commit));
  rulesByCommit.set(commit, rules);
  return rules;
}

/** A little more than fits in a prompt, however large the change. */
async function startOfDiff(repo: Repo, from: string, to: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  const output = new Writable({
    write(chunk: Buffer, _, done) {
      if (size <= DIFF_LIMIT * 4) chunks.push(chunk);
      size += chunk.length;
      done();
    },
  });
  await runGit(repo, ["diff-tree", "-r", "-M", "--stat=200", "--patch", from, to], { output });
  return Buffer.concat(chunks).toString();
}

/** Earlier work on a task, carried onto today's integration with any conflicts laid out in it. */
async function layOut(repo: Repo, { saved, work }: Task, { start }: Lock) {
  // The new commit continues the task's branch. Saved work is in its tree, and never in its history.
  const parents = work?.start === start.commit ? [work.commit] : [start.commit, ...(work ? [work.commit] : [])];
  const earlier = saved ?? work;
  if (!earlier) return { commit: start.commit, parents, conflicts: [], since: undefined };
  const { tree, conflicts } = await replay(repo, earlier, start);
  const commit =
    earlier.start === start.commit
      ? earlier.commit
      : await makeCommit(repo, {
          tree,
          parents: [start.commit, earlier.commit],
          message: CARRIED,
        });
  const marked = await unresolved(repo, { start: start.commit, tree });
  return { commit, parents, conflicts: [...new Set([...conflicts, ...marked])], since: start.commit };
}

/** All that a runner needs to work on a claim. */
export async function jobFor(fleet: Fleet, member: Member, lock: Lock): Promise<Job> {
  const { store, config, network } = fleet;
  const { board, upstream } = store;
  const { project, task } = subjectOf(board, lock.subject);
  const common = {
    claim: lock.claim,
    task: task?.is.id,
    title: task?.is.title ?? `the merge queue of ${project.name}`,
    branch: task ? taskBranch(task.is.id) : "integration",
    commit: judgedPoint(board, lock).commit,
    also: [],
    shallow: readIfPresent(join(upstream.dir, "shallow")) ?? "",
    env: config.env,
    credentials: Object.values(providersOf(fleet, member)).map((provider) => provider.variable),
    registry: network.registry,
    forwards: loopbackHosts(network.allowed()).map((host) => host.port),
    checkTimeoutMs: config.timeouts.check * 60_000,
  };
  const { role, cli } = member;
  const setup = project.terms?.setup;
  if (role === "verifier") return { ...common, role, setup, checks: lock.checks };

  const line = growingLine(project);
  if (!task || !cli || !line) throw new Error(`${member.name} holds a claim that it cannot work on`);
  const base = line.base.commit;
  const instructions = instructionsFor(role, await rulesAt(upstream, base));
  const run = (prompt: string) => ({
    cli,
    instructions,
    prompt,
    round: task.round,
    timeoutMs: config.timeouts.run * 60_000,
  });

  if (role === "planner") {
    const existing = tasksIn(board, ...UNFINISHED, "done", "landed").filter(
      ({ is }) => is.project === project.name && is.kind === "build",
    );
    const failing = line.evidence ? failures(line.evidence) : [];
    return { ...common, role, run: run(planPrompt(task, { existing, checks: project.terms?.checks ?? [], failing })) };
  }
  if (role === "reviewer") {
    const start = task.work?.start ?? base;
    const prompt = reviewPrompt(task, await startOfDiff(upstream, start, common.commit));
    return { ...common, role, base, also: [base, start], run: run(prompt) };
  }
  const { commit, parents, ...earlier } = await layOut(upstream, task, lock);
  const prompt = buildPrompt(task, { ...examOfTask(board, project, task), ...earlier });
  return { ...common, role, setup, commit, parents, also: [lock.start.commit, ...parents], run: run(prompt) };
}
