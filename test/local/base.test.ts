import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { countMoves, filesOnIntegration, promptKeeper, subjects } from "../kit/inspect.ts";
import {
  answer,
  awaitFile,
  finishedProject,
  PASS,
  project,
  repository,
  scratch,
  WRITE_A_FILE,
  withFrontMatter,
} from "../kit/repository.ts";

const integrationLog = (repo) => repo.upstream("log", "--format=%s", "integration/shop").split("\n");

test("a burst of commits to the base causes one rebuild, and later tasks build on them", async () => {
  const repo = await project({
    developer: `${WRITE_A_FILE}; [ $FLEET_TASK = 1 ] || test -f c`,
    config: { checks: ["true"] },
  });
  await repo.add("One");
  await repo.start();
  await expect.poll(repo.states).toEqual(["done"]);
  for (const name of ["a", "b", "c"]) repo.commit({ [name]: "" }, name);
  await expect.poll(() => integrationLog(repo)).toEqual(["One", "c", "b", "a", "Start"]);
  expect([countMoves(repo, /^main is at/), countMoves(repo, /^hand off/)]).toEqual([2, 1]);

  repo.git("pack-refs", "--all");
  repo.commit({ d: "" }, "d");
  await expect.poll(() => integrationLog(repo)[1]).toBe("d");
  await repo.add("Two");
  await expect.poll(repo.states).toEqual(["done", "done"]);
});

test("when the base is rewritten, what it lost stays out, and only tasks that now conflict or fail go back", async () => {
  const repo = await project({
    developer: `if [ $FLEET_ROUND = 1 ]; then ${WRITE_A_FILE}; else ${answer({ outcome: "blocked", summary: "sent back" })}; fi`,
    config: { checks: ["! ls forbid-3 task-3.txt"] },
  });
  repo.commit({ secret: "" }, "A mistake");
  await repo.add("Fine", "Conflicts", "Fails", withFrontMatter({ depends: 2 }, "Needs 2"), "Fine too");
  await repo.start("--until-idle");
  repo.git("reset", "--quiet", "--hard", "HEAD~");
  repo.commit({ "task-2.txt": "mine", "forbid-3": "" }, "Instead");
  await repo.runUntilIdle();
  expect(await repo.states()).toEqual(["done", "blocked", "blocked", "merge", "done"]);
  expect([(await repo.task(2)).feedback.cause, (await repo.task(3)).feedback.cause]).toEqual(["conflict", "merge"]);
  expect(integrationLog(repo)).toEqual(["Fine too", "Fine", "Instead", "Start"]);
  expect(filesOnIntegration(repo)).not.toContain("secret");
});

test("work in flight is replayed onto the new base at hand-off, before it is verified", async () => {
  const go = join(scratch(), "go");
  const repo = await project({ developer: `${awaitFile(go)}; ${WRITE_A_FILE}` });
  await repo.add(withFrontMatter({ checks: "test -f new-on-base" }, "One"));
  await repo.start();
  await expect.poll(repo.states).toEqual(["doing"]);
  repo.commit({ "new-on-base": "" });
  await expect.poll(() => filesOnIntegration(repo)).toContain("new-on-base");
  writeFileSync(go, "");
  await expect.poll(repo.states).toEqual(["done"]);
  expect(await repo.task(1)).toMatchObject({ round: 1, work: { start: repo.git("rev-parse", "main") } });
});

test("a change that the base already has counts as landed", async () => {
  const repo = await finishedProject(["One", "Two"]);
  repo.commit({ "task-2.txt": "2\n", unrelated: "" });
  await repo.start("--until-idle");
  expect([await repo.states(), integrationLog(repo)[0], integrationLog(repo).length]).toEqual([
    ["done", "landed"],
    "One",
    3,
  ]);
});

test("a remote-tracking base is fetched by `fleet sync` alone, and tasks land when it has them", async () => {
  const origin = repository();
  origin.git("config", "receive.denyCurrentBranch", "updateInstead");
  const repo = await project({ files: {} });
  repo.git("remote", "add", "origin", origin.dir);
  repo.git("pull", "--quiet", "origin", "main");
  repo.write({ ".fleet/projects/shop.md": withFrontMatter({ base: "origin/main" }, "") });
  origin.commit({ theirs: "" }, "A teammate's");
  await repo.add("One");
  await repo.start();
  await expect.poll(() => integrationLog(repo)).toEqual(["One", "Start"]);

  expect(await repo.ok("sync")).toMatch(/Fetched origin.*origin\/main has moved/s);
  await expect.poll(() => integrationLog(repo)).toEqual(["One", "A teammate's", "Start"]);
  expect(await repo.ok("close", "--yes")).toContain("git push origin main");
  expect([subjects(repo), subjects(origin).length]).toEqual([["One", "A teammate's", "Start"], 2]);
  repo.git("push", "--quiet", "origin", "main");
  await expect.poll(repo.states).toEqual(["landed"]);
});

const SUITE = 'for n in 1 2 3; do test -f task-$n.txt || { echo "part $n is broken"; exit 1; }; done';

test("a red suite is reported before any run, shown to the planner and reviewer, and named at close", async () => {
  const prompts = promptKeeper();
  const repo = await project({
    config: { checks: [SUITE] },
    planner: `${prompts.keep}; ${answer({ tasks: [{ key: "a", title: "Part", intent: "" }] })}`,
    reviewer: `${prompts.keep}; ${PASS}`,
  });
  repo.write({ ".fleet/projects/shop.md": "Fix the suite" });
  expect(await repo.start()).toContain(`Known red: \`${SUITE}\` fails on main`);
  await expect.poll(repo.states).toEqual(["done", "done"]);
  expect(repo.moves().findIndex((move) => move.startsWith("check main: known red"))).toBeLessThan(
    repo.moves().indexOf("claim 1"),
  );
  expect(prompts.read("planner", 1, 1)).toMatch(/Failing today.*part 1 is broken/s);
  expect(prompts.read("reviewer", 2, 1)).toMatch(/already failed on the base.*part 1 is broken/s);
  expect(await repo.ok("close", "--yes")).toMatch(/Known red: `for n.*Landed 1 task/s);
});

test("three tasks that each fix a part of a red suite all land, and from then on it binds", async () => {
  const repo = await finishedProject(["a", "b", "c"], {
    developers: 3,
    config: { checks: [SUITE] },
    developer: `if [ $FLEET_TASK = 4 ]; then rm -f task-2.txt; else ${WRITE_A_FILE}; fi`,
  });
  await repo.add("Breaks it again");
  await repo.runUntilIdle();
  expect((await repo.task(4)).blocked.reason).toContain("after 3 failed rounds");
  const said = await repo.ok("close", "--yes");
  expect([said.includes("Known red"), await repo.states()]).toEqual([false, ["landed", "landed", "landed", "blocked"]]);
});

test("a check with paths runs for a task only when its change touches them, and all run before close", async () => {
  const [api, web] = ["test -d api", "test ! -e api/breaks-web"];
  const repo = await finishedProject(["Api", "Docs", "Web"], {
    files: { "api/a": "", "web/src/.a.js": "" },
    config: { checks: ["true", { run: api, paths: "./api/" }, { run: web, paths: ["web/**/*.js"] }] },
    developer:
      "case $FLEET_TASK in 1) touch api/b;; 2) touch notes api.md;; 3) echo x > web/src/.a.js;; 4) touch api/breaks-web;; esac",
  });
  const ran = async (id) => (await repo.task(id)).evidence.results.map((result) => result.command);
  expect([await ran(1), await ran(2), await ran(3)]).toEqual([["true", api], ["true"], ["true", web]]);

  await repo.add("Breaks the web from afar");
  await repo.start("--until-idle");
  const { code, stderr } = await repo.fleet("close", "--yes");
  expect([code, stderr, subjects(repo)]).toEqual([
    1,
    expect.stringContaining(`failed with exit code 1: ${web}`),
    ["Start"],
  ]);
  await repo.ok("task", "drop", "4");
  expect(await repo.ok("close", "--yes")).toContain("Landed 3 tasks");
});

test("tasks that reached the base squashed, beside other work, count as landed even where they edit one line", async () => {
  const repo = await finishedProject(["One", withFrontMatter({ depends: 1 }, "Two")], {
    developer: "echo $FLEET_TASK > README.md",
  });
  repo.commit({ "README.md": "2\n", unrelated: "" });
  await repo.start("--until-idle");
  expect([await repo.states(), countMoves(repo, /^hand off/)]).toEqual([["landed", "landed"], 2]);
});
