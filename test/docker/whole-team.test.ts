import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { containers } from "../kit/docker.ts";
import { mockModel, serve } from "../kit/mock-model.ts";
import { engine, repository } from "../kit/repository.ts";

const BUILD_TIME = 400_000;
const roleOf = (call) => /You are (?:the|a) (developer|reviewer|security|QA|keeper|chief|analyst)/.exec(call.text)?.[1];
const titleOf = (call) => /^# Task \d+: (.*)$/m.exec(call.text)?.[1];

const PASS = { json: { verdict: "pass", findings: [] } };
const done = (summary = "Did it") => ({ json: { outcome: "done", summary, message: "" } });
const NOTE = "greet.sh takes the name as its one argument.";

/** Asks an allowed site for a page named after the role, through the proxy. */
const VISIT = 'no_proxy= NO_PROXY= git ls-remote "$SITE/$FLEET_ROLE" 2>/dev/null';

const WORK = {
  "Greet by name": `echo 'echo "hello $1"' > greet.sh`,
  "Greet a stranger": `echo 'echo "hello \${1:-stranger}"' > greet.sh`,
  "Say goodbye": "echo 'echo bye' > bye.sh",
};

function team(call) {
  const [output] = call.toolOutputs;
  switch (roleOf(call)) {
    case "chief":
      if (call.text.includes("How many")) return { json: { action: "analyst" } };
      return {
        json: {
          action: "draft",
          title: "Greet by name",
          acceptance: ["It greets"],
          checks: ["sh greet.sh Ann | grep -x 'hello Ann'"],
        },
      };
    case "analyst": {
      if (output === undefined) return { shell: `${VISIT}; echo "<$(wc -l < ../context/data/visits/visits.csv)>"` };
      const rows = /<(\d+)>/.exec(output)?.[1];
      return { json: { answer: `${rows} visits`, figures: [{ figure: rows, source: "wc -l" }] } };
    }
    case "developer":
      return output === undefined ? { shell: WORK[titleOf(call)] } : done();
    case "QA": {
      if (output === undefined) return { shell: `${VISIT}; echo "[$(sh greet.sh)]"` };
      const bug = {
        key: "a",
        title: "Greet a stranger",
        intent: "With no name it says only hello.",
        checks: ["sh greet.sh | grep stranger"],
      };
      return { json: { summary: "Ran it", tasks: output.includes("[hello ]") ? [bug] : [] } };
    }
    case "keeper":
      return output === undefined
        ? { shell: `mkdir -p .fleet/docs && echo '${NOTE}' > .fleet/docs/features.md` }
        : done();
    default:
      return PASS;
  }
}

async function shop(model, config) {
  const repo = repository({ docker: true, env: model.env });
  await repo.ok("new", "shop");
  repo.configure({ checks: ["test -f README.md"], ...config });
  return repo;
}

describe.skipIf(!engine)("the whole team, on the real CLIs and the mock model", () => {
  test("ask, go, build, two reviews, merge, QA's bug, its fix, docs, a later prompt with them, and then no call", {
    timeout: BUILD_TIME,
  }, async () => {
    const model = await mockModel(team);
    const visitors = new Set();
    const SITE = await serve(
      createServer((request, response) => visitors.add(request.url.split("/")[1]) && response.writeHead(404).end()),
    );
    const repo = await shop(model, {
      env: { SITE },
      roles: { developer: {}, reviewer: {}, security: {}, qa: {}, docs: {} },
    });
    await repo.ok("allow", SITE);
    const story = async () => (await repo.status()).tasks.map(({ kind, state }) => `${kind} ${state}`);
    await repo.start();
    expect(await repo.ok("ask", "greet visitors by NAME, please")).toContain("fleet go 2");
    expect(await story()).toEqual(["ask done", "build draft"]);
    expect((await repo.task(2)).text).toBe("greet visitors by NAME, please\n\n## Acceptance\n\n- It greets");

    await repo.ok("go", "2");
    const first = ["ask", "build", "qa", "build", "qa", "docs"].map((kind) => `${kind} done`);
    await expect.poll(story, { timeout: 120_000 }).toEqual(first);
    const way = (id) => [`hand off ${id}`, `pass ${id}: on to security`, `pass ${id}`, `merge ${id}`];
    expect(repo.moves().filter((move) => /^(draft|go|hand off|return|pass|merge|file) /.test(move))).toEqual([
      ...["draft 2: Greet by name", "go 2", ...way(2), "file 1 task", ...way(4), "file 0 tasks", ...way(6)],
    ]);
    const before = model.calls.length;
    expect(model.calls.filter((call) => roleOf(call) === "developer" && call.text.includes(NOTE))).toEqual([]);

    await repo.add("Say goodbye");
    await expect.poll(story, { timeout: 120_000 }).toEqual([...first, "build done", "qa done", "docs done"]);
    for (const call of model.calls.slice(before)) expect(call.text, roleOf(call)).toContain(NOTE);

    repo.write({ "visits.csv": "a\nb\n" });
    repo.settle({ sources: { visits: "visits.csv" } });
    expect(await repo.ok("ask", "How many visits?")).toMatch(/^2 visits\n\nSources:/);
    expect([...visitors], "an analyst has no network").toEqual(["qa"]);

    const states = async () => [...new Set((await repo.status()).agents.map(({ state }) => state))];
    await expect.poll(states).toEqual(["idle"]);
    const [calls, moves] = [model.calls.length, repo.moves().length];
    await sleep(3_000);
    await repo.start("--until-idle");
    expect([model.calls.length, repo.moves().length, await repo.inbox(), containers(repo)]).toEqual([
      calls,
      moves,
      [],
      [],
    ]);

    const toolsOf = (role) =>
      model.calls
        .find((call) => roleOf(call) === role)
        .body.tools.map(({ name }) => name)
        .sort();
    expect(toolsOf("reviewer")).toEqual(["Bash", "Glob", "Grep", "Read", "StructuredOutput"]);
    expect(toolsOf("analyst")).toEqual(["Bash", "Read", "StructuredOutput"]);
    const formsOf = (role) =>
      new Set(model.calls.filter((call) => roleOf(call) === role).map(({ text }) => text.includes("## Procedure")));
    expect([formsOf("reviewer"), formsOf("developer")]).toEqual([new Set([false]), new Set([true])]);
    // All that the provider is asked to cache is the same for another task.
    const cached = ({ body }) => [body.tools, body.system.filter((block) => block.cache_control)];
    const reviews = model.calls.filter((call) => roleOf(call) === "reviewer");
    expect(cached(reviews[1])).toEqual(cached(reviews[0]));
    expect(JSON.stringify(cached(reviews[0]))).toContain("You are the reviewer");

    await repo.ok("close", "--yes");
    expect([repo.read(".fleet/docs/features.md"), repo.read("greet.sh")]).toEqual([
      `${NOTE}\n`,
      expect.stringContaining("stranger"),
    ]);
  });

  test("a mixed team: each CLI leaves a checkpoint at its limit, a fresh run goes on, and the other family reviews", {
    timeout: BUILD_TIME,
  }, async () => {
    const begun = new Set();
    const { promise: together, resolve } = withResolvers();
    const model = await mockModel(async (call) => {
      const [file, steps] = [titleOf(call), call.toolOutputs.length];
      if (roleOf(call) !== "developer") return PASS;
      if (begun.add(call.api).size === 2) resolve();
      await together;
      if (call.text.includes("Next: the rest")) return steps === 0 ? { shell: `echo rest >> ${file}` } : done();
      if (!call.text.includes("near its limit")) return { shell: `echo part >> ${file}` };
      return { json: { outcome: "checkpoint", summary: `Done: ${steps} parts. Next: the rest`, message: "" } };
    });
    const repo = await shop(model, {
      limits: { turns: 2 },
      roles: { developer: { agent: "auto", count: 2 }, reviewer: { agent: "auto" } },
    });
    await repo.add("one", "two");
    await repo.start("--until-idle");

    const families = [];
    for (const [id, file] of [
      [1, "one"],
      [2, "two"],
    ]) {
      const { writers, verdict, tries, history } = await repo.task(id);
      families.push([...writers, ...verdict.minds].map(({ family }) => family).join(" then "));
      expect(tries).toMatchObject({ runs: 0, checkpoints: 1 });
      expect(history.map(({ summary }) => summary)).toContain(
        `release ${id} (checkpoint): Done: 2 parts. Next: the rest`,
      );
      expect(repo.upstream("show", `integration/shop:${file}`)).toBe("part\npart\nrest");
    }
    expect(families.sort()).toEqual(["anthropic then openai", "openai then anthropic"]);
  });
});

function withResolvers() {
  let resolve = () => {};
  const promise = new Promise<void>((done) => {
    resolve = done;
  });
  return { promise, resolve };
}
