import { matcher } from "../board/paths.ts";
import type { Task } from "../board/types.ts";

const isTest = matcher(
  [
    "**/{test,tests,spec,specs,__tests__,__snapshots__,testdata,e2e}",
    "**/*[._-]{test,tests,spec}.*",
    "**/test[_.-]*",
    "**/conftest.py",
  ],
  true,
);

/** Files that decide what a check's command does. */
const drivesChecks = matcher(
  [
    "**/{package.json,Makefile,GNUmakefile,justfile,pyproject.toml,setup.cfg,tox.ini,pytest.ini,noxfile.py,Cargo.toml,.npmrc}",
    "**/{vitest,vite,jest,playwright,eslint}.config.*",
    "**/{tsconfig*.json,biome.json*,.eslintrc*,.mocharc*,.golangci.*,ruff.toml}",
  ],
  true,
);

/** What a script can tell a reviewer about a change, as headings with their lists. */
export function pointersFor(
  { is, work, passedBefore = [] }: Task,
  files: string[],
  commands: string[],
): [string, string[]][] {
  const named = new Set(
    commands.flatMap((command) => command.split(/[\s'";&|<>()=]+/)).map((word) => word.replace(/^\.\//, "")),
  );
  const inScope = is.scope ? matcher(is.scope) : () => true;
  const pointers: [string, string[]][] = [
    ["These checks of the task already passed before the change, so they prove nothing about it:", passedBefore],
    ["These files are outside the task's scope:", files.filter((file) => !inScope(file))],
    ["These tests changed. Make sure that none was weakened:", files.filter(isTest)],
    [
      "These files decide what the checks do. Make sure that none now checks less:",
      files.filter((file) => !isTest(file) && (named.has(file) || drivesChecks(file))),
    ],
    ["These files steer the agents or CI. The user must approve them after you:", work?.guarded ?? []],
  ];
  return pointers.filter(([, items]) => items.length > 0);
}
