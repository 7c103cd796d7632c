import { readFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./repository.ts";

/** A shell line that keeps each prompt, and a way to read them. */
export function promptKeeper() {
  const dir = scratch();
  return {
    keep: `cat > "${dir}/$FLEET_ROLE-$FLEET_TASK-$FLEET_ROUND"`,
    read: (role, task, round) => readFileSync(join(dir, `${role}-${task}-${round}`), "utf8"),
  };
}

export const countMoves = (repo, pattern) => repo.moves().filter((move) => pattern.test(move)).length;
export const integration = (repo, path) => repo.upstream("show", `integration/shop:${path}`);
export const filesOnIntegration = (repo) =>
  repo.upstream("ls-tree", "-r", "--name-only", "integration/shop").split("\n");

export const subjects = (repo, branch = "main") => repo.git("log", "--format=%s", branch).split("\n");
export const everything = (repo) => [
  repo.git("for-each-ref"),
  repo.git("--no-optional-locks", "status", "--porcelain", "--ignored"),
  repo.git("diff", "HEAD"),
  repo.read(".git/config"),
];
