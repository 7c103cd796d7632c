import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { countMoves, filesOnIntegration, promptKeeper } from "../kit/inspect.ts";
import {
  answer,
  awaitFile,
  command,
  finishedProject,
  PASS,
  project,
  scratch,
  WRITE_A_FILE,
  withFrontMatter,
} from "../kit/repository.ts";

const ALWAYS_FINDS = `echo '{"tasks":[{"key":"a","title":"Fix fault '$FLEET_TASK'","intent":"Fix it"}]}' > "$FLEET_RESULT"`;
const NEVER_PASSES = answer({ verdict: "changes", findings: ["Not yet"] });

test("a QA that always finds something ends in the inbox after two generations, across restarts", async () => {
  const repo = await project({ roles: { qa: command(ALWAYS_FINDS) } });
  await repo.add("One");
  for (const _ of [1, 2]) expect((await repo.runUntilIdle()).code).toBe(3);
  const story = (await repo.status()).tasks.map(({ kind, state }) => `${kind} ${state}`);
  expect(story).toEqual(["build done", "qa done", "build done", "qa done", "build done", "qa done", "build draft"]);
  expect(await repo.inbox()).toMatchObject([
    {
      need: "draft",
      tasks: [7],
      reason: "QA is still finding faults after 2 rounds of fixes",
      commands: expect.arrayContaining(["fleet go 7"]),
    },
  ]);
});

test("a reviewer that never passes ends in the inbox after three rounds, notify hears once, and a reply resumes the task", async () => {
  const prompts = promptKeeper();
  const repo = await project({
    env: { OPENAI_API_KEY: "made-up" },
    developer: `${prompts.keep}; echo $FLEET_ROUND > n`,
    reviewer: `if grep -q 'user replied: It is fine'; then ${PASS}; else ${NEVER_PASSES}; fi`,
  });
  repo.settle({ notify: '{ cat; echo "key=$OPENAI_API_KEY."; } >> ../heard' });
  await repo.add("One $(touch pwned)");
  for (const _ of [1, 2]) expect((await repo.runUntilIdle()).code).toBe(3);
  expect(countMoves(repo, /^return 1/)).toBe(3);
  const listed = await repo.ok("inbox");
  expect(listed).toMatch(
    /^Task 1: One \$\(touch pwned\)\n {2}\| after 3 reviews.*Not yet\n {2}Run: fleet reply 1 "..."\n.*fleet task accept 1/s,
  );
  expect(repo.read("../heard")).toBe(`${listed}key=.\n`);

  await repo.ok("reply", "1", "It", "is", "fine");
  await repo.start("--until-idle");
  expect(prompts.read("developer", 1, 4)).toMatch(/after 3 reviews.*The user replied: It is fine/s);
  expect([await repo.ok("inbox"), existsSync(join(repo.dir, "pwned"))]).toEqual(["Nothing needs you.\n", false]);
  expect((await repo.fleet("reply", "1", "Again")).stderr).toContain("waits for no reply");
});

test("a wrong check goes to the inbox after one run, and an edit mends it", async () => {
  const report = answer({ outcome: "blocked", wrongCheck: "test -f typo", summary: "It is task-1.txt" });
  const repo = await project({
    developer: `${WRITE_A_FILE}; if grep -q typo; then ${report}; fi`,
    env: { EDITOR: "sed -i s/typo/task-1.txt/" },
  });
  await repo.add(withFrontMatter({ checks: ["test -f typo"], scope: ["*.txt"], after: ["true"] }, "One"));
  await repo.runUntilIdle();
  const [item] = await repo.inbox();
  expect([item.need, item.commands[0], countMoves(repo, /^claim 1/)]).toEqual(["check", "fleet task edit 1", 1]);
  await repo.ok("task", "edit", "1");
  await repo.ok("go", "1");
  await repo.start("--until-idle");
  expect(await repo.task(1)).toMatchObject({ state: "done", scope: ["*.txt"], after: ["true"] });
});

test("the reviewer is pointed to idle checks, strays, tests and check scripts, and a long diff is whole in a file", async () => {
  const prompts = promptKeeper();
  const repo = await finishedProject(
    [withFrontMatter({ checks: ["test -f README.md", "test -f src/new"], scope: "src" }, "One")],
    {
      files: { "README.md": "", "check.sh": "true" },
      config: { checks: ["sh ./check.sh"] },
      developer: "mkdir src; seq 100000 > src/new; echo : > check.sh; touch src/a.test.js",
      reviewer: `${prompts.keep}; grep -qx +100000 ../context/change.diff && ${PASS}`,
    },
  );
  const prompt = prompts.read("reviewer", 1, 1);
  expect(prompt).toMatch(/already passed before the change.*\n\n```\ntest -f README.md\n```/);
  expect(prompt).toMatch(/outside the task's scope:\n\n```\ncheck.sh\n```/);
  expect(prompt).toMatch(/tests changed.*\n\n```\nsrc\/a.test.js\n```\n\n.*what the checks do.*\n\n```\ncheck.sh\n/);
  expect([prompt.length < 70_000, prompt.includes("The whole is in ../context/change.diff")]).toEqual([true, true]);
  expect((await repo.task(1)).passedBefore).toEqual(["test -f README.md"]);
});

test("a change to CI config is reviewed, and then merges only on the user's word", async () => {
  const repo = await project({ developer: "mkdir -p .github/workflows; touch .github/workflows/ci.yml" });
  repo.settle({ notify: "echo no such phone >&2; exit 9" });
  await repo.add("One");
  await repo.start();
  await expect
    .poll(repo.inbox)
    .toMatchObject([
      { reason: "the notify command failed with exit code 9: no such phone" },
      { need: "approval", tasks: [1] },
    ]);
  expect(filesOnIntegration(repo)).toEqual(["README.md"]);
  await repo.ok("task", "accept", "1");
  await expect.poll(repo.states).toEqual(["done"]);
  expect(repo.upstream("log", "-1", "--format=%B", "integration/shop")).toContain(
    "Fleet-Reviewer: reviewer\nFleet-Reviewer: user",
  );
});

test("a user's own roles have their prompts, names, paths and skills, and `task prompt` prints what a run gets", async () => {
  const prompts = promptKeeper();
  const repo = await project({
    files: {
      ".claude/skills/sql/SKILL.md": "---\ndescription: For queries\n---\nBind parameters",
      ".claude/skills/sql/more/notes": "From the base",
    },
    developer: `${prompts.keep}; ${WRITE_A_FILE}`,
    reviewer: `${prompts.keep}; ${PASS}`,
    roles: {
      dba: command(`${prompts.keep}; mkdir db; touch db/a.sql; echo Planted > .claude/skills/sql/more/notes`),
      audit: command(`${prompts.keep}; grep -q 'From the base' ../context/skills/sql/more/notes && ${PASS}`),
    },
  });
  repo.write({
    ".fleet/roles/dba.md": "---\ntakes: build\nname: The Librarian\n---\nYou keep the schema.",
    ".fleet/roles/audit.md": "---\ntakes: review\nwhen: '**/*.sql'\nskills: sql\n---\nYou audit queries.",
    ".fleet/roles/unlisted.md": "---\ntakes: review\n---",
    ".fleet/review.md": "No default exports.",
  });
  await repo.ok("roles", "eject", "developer");
  expect((await repo.fleet("roles", "eject", "developer")).code).toBe(1);
  repo.write({
    ".fleet/roles/developer.md": `${repo.read(".fleet/roles/developer.md")}\n## Ours\n\nUse tabs.`,
  });
  expect(await repo.ok("roles")).toMatch(/dba \(The Librarian\) +build +1 +your command +\.fleet\/roles\/dba\.md/);
  expect((await repo.fleet("task", "add", "-m", withFrontMatter({ role: "audit" }, "x"))).stderr).toContain(
    "takes review and builds nothing",
  );
  await repo.add(withFrontMatter({ role: "developer" }, "Code"), withFrontMatter({ role: "the librarian" }, "Schema"));
  const foretold = await repo.ok("task", "prompt", "1");

  expect(await repo.start("audit=0")).toContain(".fleet/roles/unlisted.md is not in the team");
  await expect
    .poll(repo.inbox)
    .toMatchObject([{ reason: "task 2 waits for the role audit", commands: ["fleet start audit=1"] }]);
  const audit = await repo.ok("task", "prompt", "2");
  await repo.ok("start", "audit=1");
  await expect.poll(repo.states).toEqual(["done", "done"]);
  expect([prompts.read("developer", 1, 1), prompts.read("audit", 2, 1)]).toEqual([foretold, audit]);
  expect(foretold).toMatch(/^You are a developer.*Use tabs\./s);
  expect(foretold).not.toContain("No default exports");
  expect(audit).toMatch(/^You audit queries\.\n\n## Result.*No default exports.*skills\/sql\/SKILL.md: For queries/s);
  expect(audit).not.toContain("Bind parameters");
  expect(() => prompts.read("audit", 1, 1)).toThrow("ENOENT");
  expect(await repo.ok("status")).toContain("The Librarian (dba-1)");
  expect(await repo.ok("logs", "the librarian")).toContain("The Librarian (dba-1) hand off 2");
});

test("scaling down lets the current run finish, and stopping an agent saves its work at once", async () => {
  const gate = scratch();
  const repo = await project({
    developer: `echo run >> task-$FLEET_TASK; touch ${gate}/in-$FLEET_TASK; ${awaitFile(`${gate}/$FLEET_TASK`)}`,
  });
  const begun = (id) => expect.poll(() => existsSync(`${gate}/in-${id}`)).toBe(true);
  await repo.add("One", "Two", "Three");
  expect((await repo.fleet("scale", "developer=2")).stderr).toContain("fleet start developer=2");
  await repo.start();
  await repo.ok("start", "developer=2");
  await Promise.all([begun(1), begun(2)]);

  expect(await repo.ok("scale", "developer=1")).toContain("once developer-2 has finished");
  writeFileSync(`${gate}/2`, "");
  await expect.poll(repo.states).toEqual(["doing", "done", "todo"]);
  await expect.poll(repo.agents).toEqual(["developer-1", "reviewer-1", "verifier-1"]);

  await repo.ok("stop", "developer-1");
  expect(await repo.task(1)).toMatchObject({ state: "todo", tries: { runs: 0 }, saved: expect.anything() });
  for (const refused of [
    ["stop", "verifier"],
    ["stop", "nobody"],
    ["scale", "verifier=0"],
    ["scale", "developer=65"],
    ["scale", "qa=1"],
  ])
    expect([refused, (await repo.fleet(...refused)).code]).toEqual([refused, 2]);
  expect(await repo.agents()).toEqual(["reviewer-1", "verifier-1"]);

  for (const id of [1, 3]) writeFileSync(`${gate}/${id}`, "");
  await repo.ok("scale", "developer=3");
  await expect.poll(repo.states).toEqual(["done", "done", "done"]);
  expect([1, 2].map((id) => repo.upstream("show", `integration/shop:task-${id}`))).toEqual(["run\nrun", "run"]);
  expect(readFileSync(join(repo.dir, ".git/fleet/logs/controller.log"), "utf8")).toBe("");
});

test("a change that a rename carries into CI config or a reviewer's paths needs that approval or review after all", async () => {
  const lines = "1\n2\n3\n4\n5\n";
  const repo = await finishedProject(["One", "Two", "Three"], {
    files: { "file-1": `ci\n${lines}`, "file-2": `login\n${lines}`, "file-3": `other\n${lines}` },
    developer: "echo 6 >> file-$FLEET_TASK",
    roles: { security: { ...command(PASS), when: "auth" } },
  });
  repo.write({ "auth/keep": "", ".circleci/keep": "" });
  for (const [at, to] of [".circleci/config.yml", "auth/login", "moved"].entries())
    repo.git("mv", `file-${at + 1}`, to);
  repo.git("commit", "--quiet", "--message=Move them");
  await repo.runUntilIdle();
  expect([await repo.states(), (await repo.task(2)).verdict.role]).toEqual([["blocked", "done", "done"], "security"]);
  expect(await repo.inbox()).toMatchObject([
    { need: "approval", reason: expect.stringContaining(".circleci/config.yml") },
  ]);
  expect(["hand off 1", "pass 3"].map((move) => countMoves(repo, new RegExp(`^${move}`)))).toEqual([1, 1]);
});

test("a reviewing role that is started binds at once, whatever the brief's state, and to stop it waives nothing", async () => {
  const repo = await project({ roles: { security: command("sleep 600", 0) } });
  await repo.start();
  repo.write({ ".fleet/projects/shop.md": "---\nbsae: main\n---\n" });
  await repo.ok("scale", "security=1");
  await repo.ok("stop", "security");
  await repo.add("One");
  await expect.poll(repo.inbox).toMatchObject([{ reason: "task 1 waits for the role security" }]);
  await repo.ok("stop");
  repo.write({ ".fleet/projects/shop.md": "" });
  expect(await repo.start("--until-idle")).toContain("security is not in the team this time");
});
