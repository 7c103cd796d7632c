import Docker from "dockerode";

/** The tests use only an engine that DOCKER_HOST names, never one that they happen to find. */
export default async function findTestEngine({ provide }) {
  const answers = process.env.DOCKER_HOST && (await new Docker().ping().catch(() => false));
  provide("engine", answers ? process.env.DOCKER_HOST : "");
  if (answers) return;
  const advice = "DOCKER_HOST names no engine that answers (see docs/development.md)";
  if (process.env.CI) throw new Error(`The Docker tests must run in CI, but ${advice}`);
  console.warn(`\n!!! SKIPPING ALL DOCKER TESTS: ${advice} !!!\n`);
}
