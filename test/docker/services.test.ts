import { describe, expect, test } from "vitest";
import { containers, docker } from "../kit/docker.ts";
import { answer, engine, project, scratch, WRITE_A_FILE, writeFiles } from "../kit/repository.ts";

const REDIS = `FROM debian:bookworm-slim
RUN apt-get update -qq && apt-get install -qq --no-install-recommends redis-server >/dev/null
CMD exec redis-server --port $PORT
`;

/** Passes only on a server that nobody has counted on before. */
const FIRST_VISIT = `node -e 'const s = require("net").connect(6400, "127.0.0.1").on("data", (d) => process.exit(String(d).trim() === ":1" ? 0 : 1)); s.write("INCR visits\\r\\n")'`;

describe.skipIf(!engine)("a proposed environment, in Docker", () => {
  test("one approval rebuilds a running fleet with a real Redis, and one that cannot be built changes nothing", {
    timeout: 400_000,
  }, async () => {
    const tasks = ["One", "Two"].map((title) => ({ key: title, title, intent: "" }));
    const services = [{ name: "cache", image: "fleet-test-redis", port: 6400, env: ["PORT=6400"] }];
    const repo = await project({
      docker: true,
      files: {},
      planner: answer({ tasks, environment: { checks: ["sh check.sh"], services } }),
      developer: `${WRITE_A_FILE}; echo ${Buffer.from(FIRST_VISIT).toString("base64")} | base64 -d > check.sh; sh check.sh`,
    });
    const context = scratch();
    writeFiles(context, { Dockerfile: REDIS });
    repo.env.DOCKER_BUILDKIT = "0";
    docker(
      repo,
      "build",
      "--quiet",
      `--network=${repo.env.FLEET_BUILD_NETWORK ?? "default"}`,
      "--tag",
      "fleet-test-redis",
      context,
    );
    repo.write({ ".fleet/projects/shop.md": "An app" });
    await repo.start();
    await expect.poll(repo.inbox).toMatchObject([{ need: "environment", tasks: [4] }]);

    const [config, dockerfile] = [".fleet/config.yaml", ".fleet/Dockerfile"].map(repo.read);
    repo.write({ ".fleet/Dockerfile": `${dockerfile}RUN exit 7\n` });
    expect(await repo.fleet("go", "4")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/exit code 7\nYour files are as they were/),
    });
    expect([repo.read(".fleet/config.yaml"), await repo.states()]).toEqual([config, ["done", "todo", "todo", "draft"]]);

    repo.write({ ".fleet/Dockerfile": dockerfile });
    await repo.ok("go", "4");
    await expect.poll(repo.states).toEqual(["done", "done", "done", "done"]);
    expect(repo.moves().filter((move) => /^(return|release) /.test(move))).toEqual([]);
    expect(containers(repo, ".cache")).toHaveLength(2);
    await repo.killController();
    await repo.ok("stop");
    expect(containers(repo)).toEqual([]);
  });
});
