import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { containers } from "../kit/docker.ts";
import { engine, project } from "../kit/repository.ts";

describe.skipIf(!engine)("the agents' image", { timeout: 400_000 }, () => {
  test("is built with progress, and again only when an input changes", async () => {
    const repo = await project({ docker: true, developer: "cp /tool ." });
    const tool = (text) =>
      repo.write({ ".fleet/Dockerfile": "ARG BASE\nFROM $BASE\nCOPY tool /tool\n", ".fleet/tool": text });
    tool(randomUUID());
    expect(await repo.start("--until-idle")).toMatch(
      /Building .fleet\/Dockerfile.*Step 3\/3 : COPY tool.*Building the agents' image/s,
    );
    repo.write({ ".fleet/projects/shop.md": "A brief is no input" });
    expect(await repo.start("--until-idle")).not.toContain("Building");

    const changed = randomUUID();
    tool(changed);
    await repo.add("One");
    expect(await repo.start("--until-idle")).toContain("Building");
    expect(repo.upstream("show", "integration/shop:tool")).toBe(changed);

    repo.commit({ more: "" });
    expect(await repo.ok("close", "--yes")).toMatch(/Checking the done tasks again.*Landed 1 task/s);
    expect(containers(repo)).toEqual([]);
  });

  test("shows the step that failed, with its output", async () => {
    const repo = await project({ docker: true });
    repo.write({ ".fleet/Dockerfile": "ARG BASE\nFROM $BASE\nRUN echo no such $((6 * 7)) && exit 7\n" });
    const { code, stderr } = await repo.fleet("start");
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(
        /cannot build .fleet\/Dockerfile\n {2}Step 3\/3 : RUN echo.*\n {2}no such 42\n {2}exit code 7\nFix/,
      ),
    ]);
    expect((await repo.status()).controller).toBe(null);
  });

  test("works on a base that has neither Node nor git", async () => {
    const config = {
      image: { from: "debian:bookworm-slim" },
      checks: ["test ! -e /usr/local/bin/node -a ! -e /usr/bin/node"],
    };
    const repo = await project({ docker: true, config, developer: "git log -1 --format=%s > seen; whoami >> seen" });
    await repo.add("One");
    await repo.start("--until-idle");
    expect(repo.upstream("show", "integration/shop:seen")).toBe("Start\nagent");
    expect((await repo.task(1)).evidence.results).toMatchObject([{ exit: 0 }]);
  });
});
