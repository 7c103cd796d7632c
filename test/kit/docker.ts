import { execFileSync } from "node:child_process";
import { engine } from "./repository.ts";

export function docker(repo, ...args) {
  return execFileSync("docker", ["--host", engine, ...args], {
    env: repo.env,
    encoding: "utf8",
    stdio: "pipe",
    maxBuffer: 2 ** 28,
  }).trimEnd();
}

/** The names of a repository's containers, running or not. */
export function containers(repo, agent = "") {
  const { owner } = JSON.parse(repo.read(".git/fleet/runtime.json"));
  const names = docker(repo, "ps", "--all", "--filter", `label=fleet.repository=${owner}`, "--format", "{{.Names}}");
  return names
    .split("\n")
    .filter((name) => name !== "" && name.endsWith(agent))
    .sort();
}
