import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { answer, finishedProject, project, repository } from "../kit/repository.ts";

test("fleet new writes a config for the repository, keeps files that exist, and an untouched brief creates no task", async () => {
  const files = { "package.json": '{ "scripts": { "test": "node --test" } }', "package-lock.json": "{}" };
  const repo = repository({
    files,
    branch: "trunk",
    env: { ANTHROPIC_API_KEY: "made-up-a", OPENAI_API_KEY: "made-up-o" },
  });
  expect(await repo.ok("new", "My Shop")).toContain("The current project is my-shop, on the branch trunk");
  expect(repo.read(".fleet/config.yaml")).toMatch(
    /setup: npm ci\n.*checks: \["npm test"\].*developer: \{ count: 2.*qa:.*docs:/s,
  );
  expect(repo.read(".fleet/config.yaml")).not.toContain("made-up");
  expect(repo.git("status", "--porcelain", "--untracked-files=all").split("\n")).toEqual(
    [".gitignore", "Dockerfile", "config.yaml", "projects/my-shop.md"].map((name) => `?? .fleet/${name}`),
  );

  repo.configure({ roles: { planner: { agent: "command", run: "false" } } });
  expect(await repo.ok("new", "my-shop")).toMatch(/kept +.fleet\/config.yaml/);
  expect(await repo.start("--until-idle")).toContain("my-shop has nothing to do yet");
  expect(await repo.status()).toEqual({
    project: "my-shop",
    upstream: join(repo.dir, ".git/fleet/upstream.git"),
    controller: null,
    spend: { usd: 0 },
    tasks: [],
    agents: [],
  });
});

test("a task's text may look like an option", async () => {
  const repo = await project();
  await repo.ok("task", "add", "-m", "--verbose is broken", "-m", "- 007");
  expect((await repo.status()).tasks.map((task) => task.title)).toEqual(["--verbose is broken", "- 007"]);
});

test("a fresh clone starts from the committed .fleet/", async () => {
  const repo = await project();
  rmSync(join(repo.dir, ".git/fleet"), { recursive: true });
  await repo.add("One");
  await repo.start("--until-idle");
  expect(await repo.states()).toEqual(["done"]);
});

test("commands that write at the same moment each get their own id", async () => {
  const repo = await project();
  await Promise.all(["a", "b", "c", "d", "e"].map((title) => repo.add(title)));
  const { tasks } = await repo.status();
  expect([tasks.map((task) => task.id), tasks.map((task) => task.title).sort()]).toEqual([
    [1, 2, 3, 4, 5],
    ["a", "b", "c", "d", "e"],
  ]);
  expect(readdirSync(join(repo.dir, ".fleet/tasks/todo"))).toHaveLength(5);
});

test("two starts at once give one controller, whose idle agents say why and wake at once", async () => {
  const repo = await project();
  const said = await Promise.all([repo.start(), repo.start()]);
  expect(said.filter((text) => text.includes("already running"))).toHaveLength(1);
  const following = repo.fleet("logs", "-f", "developer-1");
  onTestFinished(() => following.child.kill());
  await expect.poll(() => following.seen.stdout).toMatch(/IDLE: .* \(next look in 30 s\)/);
  expect((await repo.status()).agents).toMatchObject(
    ["developer", "reviewer", "verifier"].map((role) => ({ name: `${role}-1`, role })),
  );

  await repo.add("Wake up");
  await expect.poll(() => following.seen.stdout).toContain("hand off 1");
  expect(following.seen.stdout).not.toMatch(/next look in 60 s|reviewer/);
  expect(await repo.ok("stop")).toContain("has stopped");
  expect(await repo.ok("stop")).toContain("not running");
});

test("show, list, diff and logs tell a task's story, and an agent's escape sequences reach none of them", async () => {
  const repo = await finishedProject(["# Add colour \u001b[31m\n\nMake it red."], {
    developer: `printf 'red \\033[2J\\n' | tee colour.txt; printf '{"outcome":"done","summary":"Did it \\\\u001b[2J"}' > "$FLEET_RESULT"`,
    reviewer: answer({ verdict: "pass", findings: ["Fine"] }),
  });
  const [show, list, diff, logs] = await Promise.all(
    [
      ["task", "show", "1"],
      ["task", "list"],
      ["diff", "1"],
      ["logs", "1"],
    ].map((args) => repo.ok(...args)),
  );
  expect(show).toMatch(/Make it red.*Did it.*unchecked.*pass, by reviewer\n {2}- Fine.*developer-1 +claim 1.*merge 1/s);
  expect(list).toMatch(/^1 +done +Add colour +unchecked/);
  expect(diff).toContain("+red ␛[2J");
  expect(logs).toMatch(/developer-1 +red\s*\n/);
  await repo.ok("close", "--yes");
  expect(show + list + diff + logs + repo.git("log")).not.toContain("\u001b");
});
