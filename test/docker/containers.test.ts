import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { describe, expect, test } from "vitest";
import { containers, docker } from "../kit/docker.ts";
import { serve } from "../kit/mock-model.ts";
import { expectResumed, hangingProject, recoveryTests } from "../kit/recovery.ts";
import { engine, finishedProject, project, scratch, WRITE_A_FILE, writeFiles } from "../kit/repository.ts";

const IN_DOCKER = { docker: true };

/** A registry with one package, and the files of a project that depends on it. */
async function registryWithOnePackage() {
  const dir = scratch();
  writeFiles(dir, {
    "package/package.json": '{ "name": "tiny", "version": "1.0.0" }',
    "package/index.js": "module.exports = 42;",
  });
  const tarball = execFileSync("tar", ["-cz", "-C", dir, "package"]);
  const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
  const url = await serve(
    createServer((request, response) => {
      const versions = { "1.0.0": { name: "tiny", version: "1.0.0", dist: { integrity, tarball: `${url}/tiny.tgz` } } };
      response.end({ "/tiny.tgz": tarball, "/tiny": JSON.stringify({ name: "tiny", versions }) }[request.url] ?? "{}");
    }),
  );
  const manifest = { name: "app", dependencies: { tiny: "1.0.0" } };
  const lock = { lockfileVersion: 3, packages: { "": manifest, "node_modules/tiny": { version: "1.0.0", integrity } } };
  return { url, files: { "package.json": JSON.stringify(manifest), "package-lock.json": JSON.stringify(lock) } };
}

describe.skipIf(!engine)("in Docker", () => {
  recoveryTests(IN_DOCKER);

  test("a container that is killed comes back with its work", async () => {
    const repo = await hangingProject(IN_DOCKER);
    docker(repo, "kill", ...containers(repo, "developer-1"));
    await expectResumed(repo);
  });

  test("a container that is removed is replaced, and its successor continues from the autosave", async () => {
    const repo = await hangingProject(IN_DOCKER);
    await expect.poll(() => repo.upstream("for-each-ref", "refs/fleet/claims")).not.toBe("");
    docker(repo, "rm", "--force", ...containers(repo, "developer-1"));
    await expectResumed(repo);
    expect(repo.upstream("rev-list", "--count", "task/0001")).toBe("2");
  });

  test("after the controller is killed, stop finds its engine again and removes this fleet's containers alone", async () => {
    const [repo, other] = await Promise.all([project(IN_DOCKER), project(IN_DOCKER)]);
    await Promise.all([repo.start(), other.start()]);
    await expect.poll(() => docker(repo, "logs", ...containers(repo, "developer-1"))).toContain("IDLE: ");
    await repo.killController();
    repo.env.DOCKER_HOST = `unix://${repo.home}/another.sock`;
    await repo.ok("stop");
    expect([containers(repo).length, containers(other).length]).toEqual([0, 3]);
  });

  test("a process that left its group is ended with the job", async () => {
    await finishedProject(["One", "Two"], {
      ...IN_DOCKER,
      developer: `! grep -qs '^sleep.777' /proc/[0-9]*/cmdline && { setsid sleep 777 & ${WRITE_A_FILE}; }`,
    });
  });

  test("`npm ci` works with no network, from the registry that the user's npm is configured with", async () => {
    const { url, files } = await registryWithOnePackage();
    const check = `node -e 'process.exit(require("tiny") - 42)'`;
    const repo = await project({
      ...IN_DOCKER,
      files,
      config: { setup: "npm ci", checks: [check] },
      developer: `${check} && ${WRITE_A_FILE}`,
    });
    writeFiles(repo.home, { ".npmrc": `registry=${url}\n` });
    await repo.add("One");
    await repo.start("--until-idle");
    expect((await repo.task(1)).evidence).toMatchObject({ setup: { exit: 0 }, results: [{ exit: 0 }] });
    expect(repo.upstream("ls-tree", "--name-only", "integration/shop")).not.toContain("node_modules");
  });

  test("a host is refused until `fleet allow`, which takes effect while the fleet runs", async () => {
    const { url, files } = await registryWithOnePackage();
    // Tools skip their proxy for loopback, where the test's registry is, so that exception is lifted here.
    const setup = `no_proxy= NO_PROXY= npm ci --registry ${url} --noproxy none`;
    const repo = await project({ ...IN_DOCKER, files, config: { setup } });
    const { host } = new URL(url);
    await repo.start();
    await expect
      .poll(() => repo.ok("status"))
      .toMatch(new RegExp(`Setup fails on main.*To allow it, run: fleet allow ${host}`, "s"));
    await repo.add("One");
    expect(await repo.ok("status")).toContain("IDLE: setup fails, and was refused a host");
    await repo.ok("allow", host);
    await expect.poll(repo.states).toEqual(["done"]);
    expect(await repo.ok("status")).not.toContain("fleet allow");
  });
});
