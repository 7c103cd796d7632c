import * as z from "zod";
import { RESULTS } from "./results.ts";

// The runner asks and the controller answers, over HTTP/2. The controller trusts nothing that it is sent.

const Oid = z.string().regex(/^[0-9a-f]{40}$/);
const Claim = z.string().regex(/^[\w-]{1,64}$/);

export const OUTPUT_LIMIT = 16_000;
export const LOG_LINE_LIMIT = 2_000;
export const LOG_BATCH_LIMIT = 500;
export const MESSAGE_LIMIT_BYTES = 8 * 1024 * 1024;
export const LONGEST_WAIT_MS = 300_000;

const CheckResult = z.object({ command: z.string(), exit: z.int(), output: z.string().max(OUTPUT_LIMIT + 200) });
export type CheckResult = z.infer<typeof CheckResult>;

const Cli = z.union([
  z.object({ name: z.enum(["claude", "codex"]), model: z.string() }),
  z.object({ name: z.literal("command"), run: z.string() }),
]);

const Run = z.object({
  cli: Cli,
  instructions: z.string(),
  prompt: z.string(),
  round: z.number(),
  timeoutMs: z.number(),
});
export type Run = z.infer<typeof Run>;

const Common = z.object({
  claim: Claim,
  /** None for a check of the merge queue. */
  task: z.number().optional(),
  title: z.string(),
  branch: z.string(),
  /** What to check out. */
  commit: Oid,
  /** Other commits that the job needs. */
  also: z.array(Oid),
  /** Where history ends, in a shallow clone. */
  shallow: z.string(),
  env: z.record(z.string(), z.string()),
  /** The names of the variables that get a dummy key. */
  credentials: z.array(z.string()),
  registry: z.string().optional(),
  /** Allowed ports on the host's loopback, which appear on the container's own. */
  forwards: z.array(z.number()),
  setup: z.string().optional(),
  checkTimeoutMs: z.number(),
});

export const Job = z.discriminatedUnion("role", [
  Common.extend({ role: z.literal("planner"), run: Run }),
  Common.extend({ role: z.literal("developer"), run: Run, parents: z.array(Oid) }),
  Common.extend({ role: z.literal("verifier"), checks: z.array(z.string()) }),
  Common.extend({ role: z.literal("reviewer"), run: Run, base: Oid }),
]);
export type Job = z.infer<typeof Job>;

export const Outcome = z.discriminatedUnion("type", [
  z.object({ type: z.literal("planner"), result: RESULTS.planner }),
  z.object({ type: z.literal("developer"), result: RESULTS.developer }),
  z.object({ type: z.literal("verifier"), setup: CheckResult.optional(), results: z.array(CheckResult) }),
  z.object({ type: z.literal("reviewer"), result: RESULTS.reviewer }),
  z.object({ type: z.literal("failed"), reason: z.string().max(OUTPUT_LIMIT) }),
  z.object({ type: z.literal("interrupted") }),
]);
export type Outcome = z.infer<typeof Outcome>;

const Report = z.object({
  claim: Claim,
  /** The commit that was judged, or the one that a developer pushed last. */
  commit: Oid,
  outcome: Outcome,
});
export type Report = z.infer<typeof Report>;

export const CALLS = {
  /** Answers with a job as soon as there is one, or with the reason for none once the wait is over. */
  claim: {
    request: z.object({ waitMs: z.int().min(0).max(LONGEST_WAIT_MS) }),
    reply: z.union([z.object({ job: Job }), z.object({ idle: z.string() })]),
  },
  report: { request: Report, reply: z.object({}) },
  log: {
    request: z.object({
      lines: z.array(z.object({ task: z.int().optional(), text: z.string().max(LOG_LINE_LIMIT) })).max(LOG_BATCH_LIMIT),
    }),
    reply: z.object({}),
  },
};

export type Call = keyof typeof CALLS;
export type RequestOf<Name extends Call> = z.infer<(typeof CALLS)[Name]["request"]>;
export type ReplyOf<Name extends Call> = z.infer<(typeof CALLS)[Name]["reply"]>;

/** Streams of bytes. What they are about goes in the `about` header, as JSON. */
export const STREAMS = {
  /** Down: a git pack. */
  fetch: z.object({ want: z.array(Oid).max(8), have: z.array(Oid).max(64) }),
  /** Up: a git pack, for the claim's own ref. */
  push: z.object({ claim: Claim, commit: Oid }),
  /** Both ways: one connection to the model gateway, the egress proxy, or a forwarded port. */
  pipe: z.object({ to: z.union([z.enum(["models", "proxy"]), z.int()]) }),
};

export type Stream = keyof typeof STREAMS;
export type AboutOf<Name extends Stream> = z.infer<(typeof STREAMS)[Name]>;

/** The status of a request that would fail again however often it was sent. */
export const REFUSED = 409;

/** A stalled stream buffers a whole window, so that is kept small, inside a larger one for the session. */
export const HTTP2_SETTINGS = { initialWindowSize: 1024 * 1024, maxConcurrentStreams: 256 };
export const SESSION_WINDOW = 16 * 1024 * 1024;

/** In the command line of a sealed container's first process. */
export const KEEPER = "fleet-keeper";
