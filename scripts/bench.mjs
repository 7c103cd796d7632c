// Times fleet's own work, with scripted agents that answer at once. Needs a Docker engine: see docs/performance.md.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { cpus, tmpdir, totalmem } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { stringify } from "yaml";
import { openMonitor } from "./bench-monitor.mjs";

const FLEET = fileURLToPath(new URL("../dist/fleet.js", import.meta.url));
const ROUNDS = 3;

const { PATH, DOCKER_HOST, NODE_EXTRA_CA_CERTS, FLEET_BUILD_NETWORK } = process.env;
if (!DOCKER_HOST) {
  console.error("The benchmark uses the engine that DOCKER_HOST names, and it is not set. See docs/development.md.");
  process.exit(2);
}
const HOME = mkdtempSync(join(tmpdir(), "fleet-bench-"));
const env = { PATH, DOCKER_HOST, NODE_EXTRA_CA_CERTS, FLEET_BUILD_NETWORK, HOME, GIT_CONFIG_NOSYSTEM: "1" };

function seconds(action) {
  const start = performance.now();
  action();
  return (performance.now() - start) / 1000;
}

const percentile = (values, p) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * p) - 1];
const median = (times, measure) => percentile(Array.from({ length: times }, measure), 0.5);
const report = (name, value) => console.log(`${name.padEnd(88)} ${value}`);
const ms = (value) => `${Math.round(value)} ms`;

const DEVELOPER = 'echo "$FLEET_TASK" > "file-$FLEET_TASK.txt"';
const REVIEWER = `echo '{"verdict":"pass"}' > "$FLEET_RESULT"`;

const answering = (result) => ({ agent: "command", run: `echo '${JSON.stringify(result)}' > "$FLEET_RESULT"` });
const ON_CALL = {
  chief: { ...answering({ action: "answer", text: "Yes" }), count: 0 },
  designer: { agent: "command", run: "true" },
};
const WHOLE_TEAM = {
  security: answering({ verdict: "pass" }),
  qa: answering({ tasks: [] }),
  docs: { agent: "command", run: 'mkdir -p .fleet/docs && echo "$FLEET_TASK" > .fleet/docs/features.md' },
};

/** A new repository with a project of `count` one-file tasks. */
function project(count, { developers = 8, chained = false, more = {}, wrap = (_stage, line) => line } = {}) {
  const cwd = mkdtempSync(join(HOME, "repo-"));
  const run = (command, ...args) =>
    execFileSync(command, args, { cwd, env, encoding: "utf8", maxBuffer: 2 ** 28, stdio: "pipe" });
  const fleet = (...args) => run(process.execPath, FLEET, ...args);
  run("git", "init", "--quiet", "--initial-branch=main");
  run("git", "config", "user.name", "Benchmark");
  run("git", "config", "user.email", "benchmark@example.com");
  run("git", "commit", "--quiet", "--allow-empty", "--message=Start");
  fleet("new", "bench");
  const roles = {
    developer: { agent: "command", run: wrap("build", DEVELOPER), count: developers },
    reviewer: { agent: "command", run: wrap("review", REVIEWER) },
    ...ON_CALL,
    ...more,
  };
  writeFileSync(join(cwd, ".fleet/config.yaml"), stringify({ checks: [wrap("verify", "true")], roles }));
  mkdirSync(join(cwd, ".git/tasks"));
  const files = Array.from({ length: count }, (_, at) => {
    const file = join(".git/tasks", `${at}.md`);
    writeFileSync(join(cwd, file), `---\ndepends: [${chained && at > 0 ? at : ""}]\n---\n# Write file ${at + 1}\n`);
    return file;
  });
  if (count > 0) fleet("task", "add", ...files);
  return { cwd, run, fleet };
}

function activity({ cwd }) {
  return readFileSync(join(cwd, ".git/fleet/logs/activity.jsonl"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

function throughput(count, more) {
  const repo = project(count, { more });
  const began = Date.now();
  const whole = seconds(() => repo.fleet("start", "--until-idle"));
  const merged = (activity(repo).findLast(({ text }) => text.startsWith("merge ")).at - began) / 1000;
  const close = seconds(() => repo.fleet("close", "--yes"));
  const landed = repo.run("git", "ls-files", "file-*").trim().split("\n").length;
  if (landed !== count) throw new Error(`${landed} of ${count} tasks landed`);
  return { merged, whole, close };
}

/** In a chain, each stage finds the next one's agent idle. Every stage prints the time, as all that it does beside its work. */
function handOffs(count) {
  const wrap = (stage, line) => `${line}; echo "${stage} $(date +%s%3N)"`;
  const repo = project(count, { developers: 1, chained: true, wrap });
  repo.fleet("start", "--until-idle");
  const lines = activity(repo);
  const stamps = Array.from({ length: count }, (_, at) => {
    const { evidence } = JSON.parse(repo.fleet("task", "show", String(at + 1), "--json"));
    const texts = [
      evidence.results[0].output,
      ...lines.filter(({ tasks }) => tasks.includes(at + 1)).map(({ text }) => text),
    ];
    return ["build", "verify", "review"].map((stage) =>
      Number(texts.join("\n").match(new RegExp(`^${stage} (\\d+)$`, "m"))[1]),
    );
  }).flat();
  return stamps.slice(1).map((stamp, at) => stamp - stamps[at]);
}

/** What a user does with a project whose tasks are all done, with the fleet running. */
function steering(count) {
  const { cwd, run, fleet } = project(count);
  const time = (name, ...args) =>
    report(`${name}, ${count} done tasks`, `${seconds(() => fleet(...args)).toFixed(2)} s`);
  fleet("start", "--until-idle");
  fleet("start");
  try {
    time("fleet diff", "diff");
    time("fleet checkout", "checkout");
    time("fleet close --branches", "close", "--branches", "--yes");
    writeFileSync(join(cwd, "mine"), "");
    run("git", "add", "mine");
    run("git", "commit", "--quiet", "--message=The base moves");
    time(
      "fleet close --task, after the base has moved: rebuild, check and land",
      "close",
      "--task",
      `2,${count}`,
      "--yes",
    );
    fleet("task", "drop", "1");
    time("fleet close, after a drop: rebuild, check, land and archive", "close", "--yes");
  } finally {
    fleet("stop");
  }
}

/** Planning, asking and changing the team. Nobody builds, so the board stays at its size. */
function talking(count) {
  const tasks = Array.from({ length: Math.min(count, 200) }, (_, at) => ({
    key: `${at}`,
    title: `New ${at}`,
    intent: "",
  }));
  const { cwd, run, fleet } = project(count, { developers: 0, more: { planner: answering({ tasks }) } });
  const time = (name, action) => report(`${name}, ${count} tasks`, `${seconds(action).toFixed(2)} s`);
  time("fleet design, in and out", () => run("script", "-qec", `'${process.execPath}' '${FLEET}' design`, "/dev/null"));
  time("fleet ask, with no fleet running", () => fleet("ask", "Is it?"));
  writeFileSync(join(cwd, ".fleet/projects/bench.md"), "More files");
  fleet("start", "--approve-plan", "chief=1");
  try {
    while (!fleet("inbox").includes("drafts"));
    time(`fleet go --all, of ${tasks.length} drafts`, () => fleet("go", "--all"));
    time("fleet ask, with the chief running", () => fleet("ask", "Is it?"));
    time("fleet scale, four agents up", () => fleet("scale", "reviewer=5"));
    time("fleet scale, four agents down", () => fleet("scale", "reviewer=1"));
  } finally {
    fleet("stop");
  }
}

/** Each agent prints 20 lines of 200 characters a second, for as long as it lives. */
const CHATTY = "while :; do printf '%0200d\\n' 1 2 3 4 5 6 7 8 9 10; sleep 0.5; done";

function watching(count) {
  const developer = { agent: "command", run: CHATTY, count: 0 };
  const repo = project(count, { more: { developer } });
  const say = (name, value) => report(`fleet monitor, ${count} tasks: ${name}`, value);
  repo.fleet("start");
  const began = Date.now();
  const monitor = openMonitor(FLEET, repo.cwd, env);
  let added = 0;
  // From the log's line for a move, which is written just after its commit.
  const toScreen = () => {
    const title = `Added ${++added}.`;
    spawn(process.execPath, [FLEET, "task", "add", "-m", title], { cwd: repo.cwd, env, stdio: "ignore" });
    return (
      monitor.shown(new RegExp(` of ${count + added} built`)) - activity(repo).findLast(({ by }) => by === "user").at
    );
  };
  const toAnswer = () => {
    const pressed = Date.now();
    monitor.press("?");
    const took = monitor.shown(/any key closes/) - pressed;
    monitor.press("x");
    monitor.shown(/Moves/);
    return took;
  };
  const spread = (measure) => {
    const times = Array.from({ length: 15 }, measure);
    return `${ms(percentile(times, 0.5))}, at most ${ms(Math.max(...times))}`;
  };
  try {
    say("to open", ms(monitor.shown(/running/) - began));
    say("from a move to the screen", spread(toScreen));
    say("idle: the first 40 s", `${monitor.percentOfCore(40).toFixed(2)}% of a core`);
    say("  the next 40 s", `${monitor.percentOfCore(40).toFixed(2)}% of a core`);
    if (count < 2000) return;
    repo.fleet("scale", "developer=32");
    monitor.press("BTab", "End");
    say("32 chatty agents, for 20 s", `${monitor.percentOfCore(20).toFixed(1)}% of a core`);
    say("  from a move to the screen", spread(toScreen));
    say("  from a key to the screen", spread(toAnswer));
    const sizes = [0, 30, 30].map((wait) => [wait && monitor.percentOfCore(wait), monitor.megabytes()][1]);
    say("  memory, 30 s apart", `${sizes.join(", ")} MB`);
  } finally {
    monitor.close();
    repo.fleet("stop");
  }
}

function execTime() {
  const repo = project(0, { developers: 1 });
  repo.fleet("start");
  try {
    const { owner } = JSON.parse(readFileSync(join(repo.cwd, ".git/fleet/runtime.json"), "utf8"));
    return 1000 * median(9, () => seconds(() => repo.run("docker", "exec", `fleet-${owner}-verifier-1`, "true")));
  } finally {
    repo.fleet("stop");
  }
}

const READS = [
  "status",
  "task list",
  "task show 1",
  "task prompt 1",
  "task graph",
  "inbox",
  "log",
  "logs",
  "diff",
  "projects",
  "roles",
  "allow",
  "schema",
  "wait",
  "doctor",
  "clean --dry-run",
];

function readCommands(count) {
  const { cwd } = project(count, { chained: true });
  // `wait` says with its exit code that tasks are unfinished.
  const fleet = (...args) => {
    const { status, stderr } = spawnSync(process.execPath, [FLEET, ...args], { cwd, env, maxBuffer: 2 ** 28 });
    if (status !== (args[0] === "wait" ? 3 : 0)) throw new Error(`fleet ${args.join(" ")} failed: ${stderr}`);
  };
  for (const command of READS) {
    report(`fleet ${command}, ${count} tasks`, ms(1000 * median(5, () => seconds(() => fleet(...command.split(" "))))));
  }
}

function building(exec) {
  for (const count of [32, 200]) {
    const rounds = Array.from({ length: count > 32 ? 1 : ROUNDS }, () => throughput(count));
    const middle = (name) =>
      `${percentile(
        rounds.map((round) => round[name]),
        0.5,
      ).toFixed(2)} s`;
    report(`${count} one-file tasks, 8 developers, Docker: from \`fleet start\` to merged`, middle("merged"));
    report("  the same until the containers are removed and the command returns", middle("whole"));
    report("  fleet close", middle("close"));
    report(
      "  to merged, with a security review, QA and docs too",
      `${throughput(count, WHOLE_TEAM).merged.toFixed(2)} s`,
    );
  }

  const gaps = handOffs(20);
  report("Hand-off latency, agents idle: median", ms(percentile(gaps, 0.5)));
  report("  95th percentile", ms(percentile(gaps, 0.95)));
  report("  one `docker exec true`, for scale", ms(exec));
}

try {
  console.log(`${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}`);
  const exec = execTime(); // This also builds the image.
  const parts = {
    building: () => building(exec),
    steering: () => [20, 200].forEach(steering),
    talking: () => [20, 2000].forEach(talking),
    watching: () => [20, 2000].forEach(watching),
    reading: () => [20, 2000].forEach(readCommands),
  };
  const chosen = process.argv.slice(2);
  for (const [name, part] of Object.entries(parts)) if (chosen.length === 0 || chosen.includes(name)) part();
  report(
    "  `node -e 0`, for scale",
    ms(1000 * median(5, () => seconds(() => execFileSync(process.execPath, ["-e", "0"], { env })))),
  );
} finally {
  rmSync(HOME, { recursive: true, force: true });
}
