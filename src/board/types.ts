import * as z from "zod";

export const STATES = [
  "draft",
  "todo",
  "doing",
  "verify",
  "review",
  "merge",
  "done",
  "landed",
  "blocked",
  "dropped",
] as const;
export type State = (typeof STATES)[number];

export const RoleName = z.enum(["planner", "developer", "verifier", "reviewer"]);
export type RoleName = z.infer<typeof RoleName>;

const Point = z.object({ commit: z.string(), tree: z.string() });
export type Point = z.infer<typeof Point>;

/** Who did the thinking in a run. A `command` agent's model is its family. */
const Mind = z.object({ family: z.string(), model: z.string() });
export type Mind = z.infer<typeof Mind>;

/** The user, as the writer of their own fix or the giver of their own pass. */
export const USER: Mind = { family: "user", model: "user" };

const CheckResult = z.object({ command: z.string(), exit: z.number(), output: z.string() });
export type CheckResult = z.infer<typeof CheckResult>;

const Evidence = Point.extend({
  /** The `rig` of the terms that it was made under. */
  rig: z.string(),
  /** When setup fails, no check runs. */
  setup: CheckResult.optional(),
  results: z.array(CheckResult),
});
export type Evidence = z.infer<typeof Evidence>;

const Verdict = z.object({
  commit: z.string(),
  verdict: z.enum(["pass", "changes", "escalate"]),
  findings: z.array(z.string()),
  by: z.string(),
  minds: z.array(Mind),
});
export type Verdict = z.infer<typeof Verdict>;

/** Unfinished work: the change from `start` to `commit`. */
const Saved = Point.extend({ start: z.string() });
export type Saved = z.infer<typeof Saved>;

/** The change that a developer handed off. */
const Work = Saved.extend({
  summary: z.string(),
  message: z.string(),
  /** The commit as it was handed off, once the controller has replayed it. */
  original: z.string().optional(),
  /** The files that it touches. Left out when there are too many to keep, which counts as all. */
  files: z.array(z.string()).optional(),
  /** The project checks that were known red on `start`. */
  red: z.array(z.string()),
});
export type Work = z.infer<typeof Work>;

/** Why a task came back to its developer. */
const Feedback = z.object({
  cause: z.enum(["checks", "review", "conflict", "merge", "user"]),
  notes: z.array(z.string()),
  failed: z.array(CheckResult),
});
export type Feedback = z.infer<typeof Feedback>;

const Tries = z.object({
  runs: z.number(),
  checkpoints: z.number(),
  checks: z.number(),
  reviews: z.number(),
  conflicts: z.number(),
});
export type Tries = z.infer<typeof Tries>;
export const NO_TRIES: Tries = { runs: 0, checkpoints: 0, checks: 0, reviews: 0, conflicts: 0 };

/** What a task asks for. No agent's move changes it. */
export const Definition = z.object({
  id: z.number(),
  project: z.string(),
  kind: z.enum(["build", "plan"]),
  title: z.string(),
  depends: z.array(z.number()),
  checks: z.array(z.string()),
  /** The name of its branch in the user's repository, for `fleet close --branches`. */
  branch: z.string().optional(),
  /** Markdown: the intent, and any acceptance list. */
  text: z.string(),
});
export type Definition = z.infer<typeof Definition>;

export const Progress = z.object({
  round: z.number(),
  tries: Tries,
  writers: z.array(Mind),
  work: Work.optional(),
  saved: Saved.optional(),
  checkpoint: z.string().optional(),
  evidence: Evidence.optional(),
  verdict: Verdict.optional(),
  feedback: Feedback.optional(),
  /** What the user asked for when they reopened it. These are orders, as the intent is. */
  requests: z.array(z.string()).optional(),
  lastFailure: z.string().optional(),
  /** The files of a conflict that it is fixing, until it merges. */
  contested: z.array(z.string()).optional(),
  blocked: z.object({ reason: z.string(), resume: z.enum(STATES) }).optional(),
  /** Where a dropped task goes if it is brought back. */
  resume: z.enum(STATES).optional(),
  /** It has been on integration and is to come back, so tasks that were built on top of it may need it. */
  away: z.boolean().optional(),
  /** Tasks that it needs without saying so, and waits for while they are away. */
  awaits: z.array(z.number()).optional(),
  archived: z.boolean().optional(),
});

export interface Task extends z.infer<typeof Progress> {
  is: Definition;
  state: State;
}

/** What a project's work is held to. The controller takes them from the config and the brief. */
const Terms = z.object({
  setup: z.string().optional(),
  checks: z.array(z.string()),
  /** The file that the checks came from. */
  source: z.string(),
  /** By command: the paths that a change must touch for that check to run before close. */
  paths: z.record(z.string(), z.array(z.string())),
  /** Fingerprint of the config's `env`. */
  env: z.string(),
  /** Fingerprint of all that a check's result depends on besides the tree: setup, env, image, allowed hosts. */
  rig: z.string(),
  independence: z.enum(["family", "model"]),
  rounds: z.number(),
});
export type Terms = z.infer<typeof Terms>;

/** A task's commit on a line, replayed `from` the commit that was handed off. */
const Entry = Point.extend({ task: z.number(), from: z.string() });
export type Entry = z.infer<typeof Entry>;

/** A base commit with one commit per task on top. */
const Line = z.object({
  base: Point,
  entries: z.array(Entry),
  /** For the tip. Missing until the base has been checked. */
  evidence: Evidence.optional(),
  baseEvidence: Evidence.optional(),
  /** Project checks that failed on the base and have not passed on this line since. */
  red: z.array(z.string()),
});
export type Line = z.infer<typeof Line>;

export const Project = z.object({
  name: z.string(),
  /** The name of the user's branch, local or remote-tracking. */
  base: z.string(),
  /** Fingerprint of the brief that was last given to the planner. */
  planned: z.string().optional(),
  terms: Terms.optional(),
  integration: Line.optional(),
  /** The line that replaces integration once it is checked and holds every done task. */
  rebuild: Line.optional(),
  /** Replayed tasks that wait for a verifier. With no entries, it is the bare base. */
  candidate: z.object({ entries: z.array(Entry), crashes: z.number(), trial: z.boolean().optional() }).optional(),
  /** The done tasks that the user last asked to land, on the base. Every check runs, and a failure returns no task. */
  trial: z.object({ base: z.string(), entries: z.array(Entry), evidence: Evidence.optional() }).optional(),
  /** The latest landings, oldest first, each with the base before it. If the base goes back there, it is undone. */
  landings: z.array(z.object({ base: z.string(), tasks: z.array(z.number()) })).optional(),
  /** The tasks of an undone close, in order, which the rebuild puts first. */
  restoring: z.array(z.number()).optional(),
  /** Finished and archived, until it is given more to do. */
  closed: z.boolean().optional(),
  /** Checks that are red on the base and have passed with the tasks `by`. They bind wherever all of those are. */
  cured: z.array(z.object({ command: z.string(), by: z.array(z.number()) })).optional(),
  /** The rest of a batch that failed, which is being split. */
  suspects: z.array(z.number()),
  /** The failure of setup that halted the rebuild. */
  halted: CheckResult.optional(),
});
export type Project = z.infer<typeof Project>;

/** What can be claimed: a task by its id, or a project's candidate by the project's name. */
export type Subject = number | string;

export const Lock = z.object({
  subject: z.union([z.number(), z.string()]),
  /** Names this one claim. A later claim of the same subject has another. */
  claim: z.string(),
  agent: z.string(),
  role: RoleName,
  /** Set for a `command` agent, whose configured family stands in for the models that the gateway saw. */
  declared: Mind.optional(),
  /** The tip of integration at the claim, and the checks that were known red there. */
  start: Point,
  red: z.array(z.string()),
  /** For a verifier: what it was told to run. */
  checks: z.array(z.string()),
  rig: z.string(),
});
export type Lock = z.infer<typeof Lock>;

export interface Board {
  projects: Map<string, Project>;
  tasks: Map<number, Task>;
  locks: Map<Subject, Lock>;
  /** Task ids by folder, so that finished tasks cost a claim nothing. */
  folders: Record<State, Set<number>>;
  /** For each role, the projects that it has claimed from, the latest last. Not stored: it only breaks ties. */
  served: Map<RoleName, string[]>;
}

/** What one move does to the board. */
export interface Changes {
  summary: string;
  tasks?: Task[];
  projects?: Project[];
  lock?: Lock;
  unlock?: Subject[];
}
