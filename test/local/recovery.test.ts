import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { hangingProject, recoveryTests } from "../kit/recovery.ts";
import { awaitFile, CHECKOUT, isAlive, project, run, scratch, WRITE_A_FILE } from "../kit/repository.ts";

recoveryTests({});

test("invariant 9: a run that finished while the controller was dying is not repeated", async () => {
  const gate = scratch();
  const repo = await project({ developer: `echo run >> ${gate}/runs; ${awaitFile(`${gate}/go`)}; ${WRITE_A_FILE}` });
  await repo.add("One");
  await repo.start();
  await expect.poll(() => existsSync(`${gate}/runs`)).toBe(true);
  const { pid } = (await repo.status()).controller;
  process.kill(pid, "SIGSTOP");
  writeFileSync(`${gate}/go`, "");
  const journal = join(JSON.parse(repo.read(".git/fleet/runtime.json")).address, "developer-1/journal.json");
  await expect.poll(() => readFileSync(journal, "utf8")).toContain('"outcome"');
  process.kill(pid, "SIGKILL");

  await repo.start("--until-idle");
  expect([await repo.states(), readFileSync(`${gate}/runs`, "utf8")]).toEqual([["done"], "run\n"]);
});

test("with no controller, no agent goes on working", async () => {
  const pidFile = join(scratch(), "pid");
  const repo = await project({ developer: `echo $$ > ${pidFile}; echo waiting; sleep 600` });
  await repo.add("One");
  await repo.start();
  await expect.poll(() => repo.ok("logs", "1")).toContain("waiting");
  await repo.killController();
  await expect.poll(() => isAlive(readFileSync(pidFile, "utf8"))).toBe(false);
});

test("invariant 9: however often the controller is killed, every task lands exactly once", async () => {
  const repo = await project({ developers: 3, config: { checks: ["true"] } });
  const titles = Array.from({ length: 16 }, (_, n) => `Task ${n + 1}`);
  await repo.add(...titles);
  for (const ms of fc.sample(fc.noBias(fc.nat(400)), { seed: 5, numRuns: 6 })) {
    await repo.start();
    await sleep(ms);
    process.kill(JSON.parse(repo.read(".git/fleet/controller.json")).pid, "SIGKILL");
  }
  await repo.start("--until-idle");
  await repo.ok("close", "--yes");
  expect(repo.git("log", "--format=%s").split("\n").sort()).toEqual(["Start", ...titles].sort());
  repo.upstream("fsck", "--strict");
});

test("when `start --until-idle` is killed, the fleet finishes and stops by itself", async () => {
  const go = join(scratch(), "go");
  const repo = await project({ developer: `${awaitFile(go)}; ${WRITE_A_FILE}` });
  await repo.add("One");
  const waiting = repo.runUntilIdle();
  await expect.poll(() => waiting.seen.stdout).toContain("agents are up");
  await expect.poll(repo.states).toEqual(["doing"]);
  waiting.child.kill("SIGKILL");
  writeFileSync(go, "");
  await expect.poll(repo.status).toMatchObject({ controller: null, tasks: [{ state: "done" }] });
});

test("a stop in the middle of an agent's `git stash` loses nothing", async () => {
  const repo = await hangingProject({ developer: "echo stashed > README.md; git stash -q; echo hanging; sleep 600" });
  await repo.ok("stop");
  expect(await repo.ok("diff", "1")).toContain("+stashed");
});

test("when its terminal closes, `start --until-idle` stops the fleet", async () => {
  const repo = await project({ developer: "sleep 600" });
  await repo.add("One");
  const waiting = repo.runUntilIdle();
  await expect.poll(() => waiting.seen.stdout).toContain("claim 1");
  waiting.child.kill("SIGHUP");
  expect((await waiting).code).toBe(3);
  expect(await repo.status()).toMatchObject({ controller: null, tasks: [{ state: "todo" }] });
});

test("a repository that was moved under its fleet says how to collect the work", async () => {
  const repo = await hangingProject();
  const moved = `${repo.dir}-moved`;
  renameSync(repo.dir, moved);
  const there = (...args) =>
    run(process.execPath, [join(CHECKOUT, "dist/fleet.js"), ...args], { cwd: moved, env: repo.env });
  const [, pid] = /kill -9 (\d+) && fleet stop/.exec((await there("stop")).stderr);
  process.kill(Number(pid), "SIGKILL");
  await expect.poll(() => isAlive(pid)).toBe(false);
  expect((await there("stop")).code).toBe(0);
  expect((await there("diff", "1")).stdout).toContain("+first");
  mkdirSync(repo.dir, { recursive: true });
});
