import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { everything, subjects } from "../kit/inspect.ts";
import { finishedProject, project, WRITE_A_FILE, withFrontMatter } from "../kit/repository.ts";

const filesOn = (repo, branch) => repo.git("ls-tree", "--name-only", branch).split("\n");

/** Each is built after the one before has merged, so it can lean on that without saying so. */
async function oneByOne(tasks, options) {
  const repo = await project(options);
  await repo.start();
  for (const task of tasks) {
    await repo.add(task);
    await expect.poll(async () => (await repo.states()).at(-1)).toBe("done");
  }
  return repo;
}

test("--task lands those tasks and what they depend on, checked as that subset, and the rest can follow", async () => {
  const tasks = ["One", "Two", withFrontMatter({ depends: 2 }, "Three"), "Four", "Five"];
  const repo = await finishedProject(tasks, { config: { checks: ["echo task-*"] } });
  expect(await repo.ok("close", "--task", "3,5", "--yes")).toContain("Running every check on what is to land");
  expect([subjects(repo), await repo.states()]).toEqual([
    ["Five", "Three", "Two", "Start"],
    ["done", "landed", "landed", "done", "landed"],
  ]);
  expect(JSON.parse(repo.upstream("show", "board:.fleet/projects/shop.json")).trial.evidence.results[0].output).toBe(
    "task-2.txt task-3.txt task-5.txt\n",
  );
  await repo.ok("close", "--yes");
  expect([subjects(repo).length, filesOn(repo, "main").length]).toEqual([6, 6]);
});

test("a subset that conflicts or fails names the task that is missing, and sends nothing back", async () => {
  const repo = await oneByOne(
    ["Edits", "Unrelated", "Edits again", withFrontMatter({ checks: "test -f task-2.txt" }, "Leans")],
    {
      developer: `case $FLEET_TASK in 1|3) echo $FLEET_TASK > README.md;; *) ${WRITE_A_FILE};; esac`,
    },
  );
  const before = everything(repo);
  expect((await repo.fleet("close", "--task", "3", "--yes")).stderr).toMatch(
    /task 3 conflicts in README.md without task 1\n.*fleet close --task 1,3/,
  );
  expect(await repo.fleet("close", "--task", "4", "--yes")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/test -f task-2.txt.*left out \(1, 2, 3\)/s),
  });
  expect([everything(repo), await repo.states()]).toEqual([before, ["done", "done", "done", "done"]]);

  await repo.ok("close", "--task", "1", "--task", "3", "--yes");
  expect([repo.read("README.md"), await repo.states()]).toEqual(["3\n", ["landed", "done", "landed", "done"]]);
});

test("--task refuses a task that is not done", async () => {
  const repo = await finishedProject(["One"]);
  await repo.add("Two");
  expect(await repo.fleet("close", "--task", "1,2", "--yes")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("task 2 cannot land: it is in todo"),
  });
  expect(subjects(repo)).toEqual(["Start"]);
});

test("--branches writes one branch per task and nothing else, and never over the user's work", async () => {
  const repo = await oneByOne(
    [
      "Edits",
      withFrontMatter({ branch: "feature/two" }, "Two"),
      withFrontMatter({ depends: 2 }, "Three"),
      "Edits again",
    ],
    {
      developer: `case $FLEET_TASK in 1|4) echo $FLEET_TASK > README.md;; *) ${WRITE_A_FILE};; esac`,
    },
  );
  await repo.ok("close", "--branches", "--yes");
  const names = ["fleet/0001-edits", "feature/two", "fleet/0003-three", "fleet/0004-edits-again", "main"];
  expect(names.map((name) => subjects(repo, name).join())).toEqual([
    "Edits,Start",
    "Two,Start",
    "Three,Two,Start",
    "Edits again,Edits,Start",
    "Start",
  ]);
  expect(repo.git("rev-parse", "fleet/0003-three~")).toBe(repo.git("rev-parse", "feature/two"));
  const before = everything(repo);
  await repo.ok("close", "--branches", "--yes");
  expect(everything(repo)).toEqual(before);

  repo.git("merge", "--quiet", "--squash", "feature/two");
  repo.git("commit", "--quiet", "--message", "Squashed");
  await expect.poll(repo.states).toEqual(["done", "landed", "done", "done"]);
  repo.git("branch", "--force", "fleet/0004-edits-again", "main");
  expect((await repo.fleet("close", "--branches", "--yes")).stderr).toContain(
    "fleet/0004-edits-again: it exists, and is not where fleet left it",
  );
  expect(subjects(repo, "fleet/0003-three")).toEqual(["Three", "Two", "Start"]);
  await repo.ok("close", "--branches", "--task", "3", "--yes");
  expect(subjects(repo, "fleet/0003-three")).toEqual(["Three", "Squashed", "Start"]);
});

test("--history keeps the board as a branch, and no board commit reaches the base", async () => {
  const repo = await finishedProject(["One"]);
  await repo.ok("close", "--history", "--yes");
  expect(subjects(repo, "fleet/history")).toEqual(expect.arrayContaining(["claim 1", "pass 1", "archive shop"]));
  expect(subjects(repo)).toEqual(["One", "Start"]);
});

test("the undo that close prints works, and the tasks can land again with no new run", async () => {
  const repo = await finishedProject(["One", "Two"]);
  const [, undo] = /To undo it: git (.*)/.exec(await repo.ok("close", "--yes"));
  repo.git(...undo.split(" "));
  expect(subjects(repo)).toEqual(["Start"]);
  await repo.ok("close", "--yes");
  expect([subjects(repo), repo.moves().filter((move) => move.startsWith("hand off")).length]).toEqual([
    ["Two", "One", "Start"],
    2,
  ]);
});

test("projects have their own base and checks, and take turns with the same agents", async () => {
  const repo = await project({ config: { checks: ["test ! -e on-release"] } });
  await repo.add("a", "b", "c");
  repo.git("switch", "--quiet", "--create", "release");
  repo.commit({ "on-release": "" });
  repo.write({ ".fleet/projects/patch.md": withFrontMatter({ checks: "test -e on-release" }, "") });
  await repo.ok("new", "patch");
  await repo.add("d", "e");
  await repo.ok("task", "add", "--project", "shop", "-m", "f");
  // Both bases are checked first, so that neither project has a head start.
  const config = repo.read(".fleet/config.yaml");
  repo.configure({ checks: ["test ! -e on-release"], roles: {} });
  await repo.runUntilIdle();
  repo.write({ ".fleet/config.yaml": config });
  expect(await repo.start("--until-idle")).not.toContain("Known red");
  expect(
    repo
      .moves()
      .flatMap((move) => /^hand off (\d)/.exec(move)?.[1] ?? [])
      .join(),
  ).toBe("1,4,2,5,3,6");

  expect(JSON.parse(await repo.ok("projects", "--json"))).toMatchObject([
    { name: "patch", base: "release", current: true, tasks: { done: 2 } },
    { name: "shop", base: "main", current: false, tasks: { done: 4 } },
  ]);
  await repo.ok("close", "--project", "shop", "--yes");
  expect([subjects(repo).length, subjects(repo, "release").length, await repo.states()]).toEqual([
    5,
    2,
    ["done", "done"],
  ]);
  expect((await repo.fleet("status", "--project", "nope")).stderr).toContain(
    'there is no project "nope". There are: patch, shop',
  );
});

test("closing a finished project archives its tasks, and the next starts from today's base", async () => {
  const repo = await project({ developer: `${WRITE_A_FILE}; [ $FLEET_TASK != 3 ] || ls task-1.txt later` });
  await repo.add("One", "Two");
  await repo.ok("task", "drop", "2");
  await repo.start("--until-idle");
  await repo.start();
  expect(await repo.ok("close", "--yes")).toContain("shop is finished, and its tasks are archived");
  expect(
    readdirSync(join(repo.dir, ".fleet/tasks"), { recursive: true }).filter((name) => name.endsWith(".md")),
  ).toEqual([]);
  expect(repo.upstream("ls-tree", "-r", "--name-only", "board", ".fleet/archive", ".fleet/tasks").split("\n")).toEqual([
    ".fleet/archive/shop/dropped/0002-two.md",
    ".fleet/archive/shop/landed/0001-one.md",
  ]);
  expect((await repo.task(1)).state).toBe("landed");

  repo.commit({ later: "" });
  await repo.ok("new", "next");
  await repo.add("Three");
  await expect.poll(repo.states).toEqual(["done"]);
  expect(await repo.ok("projects")).toMatch(
    /\* next +main +open.*1 done\n {2}shop +main +closed|shop +main +closed.*\n\* next +main +open/,
  );
});

test("undoing two closes and committing on is noticed too, but amending a landed commit undoes nothing", async () => {
  const repo = await finishedProject(["One", "Two"]);
  await repo.ok("close", "--task", "1", "--yes");
  await repo.ok("close", "--yes");
  repo.git("reset", "--quiet", "--keep", "HEAD~2");
  repo.commit({ mine: "" });
  await repo.ok("sync");
  expect(await repo.states()).toEqual(["done", "done"]);

  await repo.ok("close", "--task", "2", "--yes");
  repo.write({ "task-2.txt": "polished" });
  repo.git("commit", "--quiet", "--all", "--amend", "--no-edit");
  await repo.ok("sync");
  expect(await repo.states()).toEqual(["done", "landed"]);
});

test("a landed task that the base has lost can be brought back", async () => {
  const repo = await finishedProject(["One", "Two"]);
  await repo.ok("close", "--yes");
  repo.git("revert", "--no-edit", "HEAD~");
  await repo.ok("task", "retry", "1", "2");
  await repo.start("--until-idle");
  expect(await repo.states()).toEqual(["done", "landed"]);
});

test("a chosen task that the new check sends back needs the user, whatever is wrong with another project", async () => {
  const repo = await finishedProject(["One", "Two"]);
  repo.git("switch", "--quiet", "--create", "gone");
  await repo.ok("new", "side");
  await repo.add("Three");
  repo.git("switch", "--quiet", "main");
  repo.git("branch", "--delete", "gone");
  repo.commit({ "task-1.txt": "mine" });
  const close = (id) => repo.fleet("close", "--project", "shop", "--task", id, "--yes");
  expect(await close("1")).toMatchObject({ code: 3, stderr: expect.stringContaining("sent tasks back") });
  expect((await close("2")).stdout).toContain("Landed 1 task");
});

test("a subset is checked and lands even if its verifier must first rebuild integration", async () => {
  const repo = await finishedProject(["One", "Two"], { config: { checks: ["true"] } });
  await repo.ok("allow", "example.com");
  expect(await repo.ok("close", "--task", "2", "--yes")).toContain("Landed 1 task");
});
