import picomatch from "picomatch";
import type { Task } from "./types.ts";

// What the paths in a change mean. A pattern is a file, a folder or a glob, from the repository's root.

export const DOCS_FOLDER = ".fleet/docs";
export const isDoc = (file: string) => file.startsWith(`${DOCS_FOLDER}/`);

export function matcher(patterns: string[], nocase = false): (file: string) => boolean {
  const matches = picomatch(
    patterns.flatMap((pattern) => [pattern, `${pattern}/**`]),
    { dot: true, nocase },
  );
  // A folder such as `app/(shop)/[id]` is also itself, whatever it means as a glob.
  return (file) => matches(file) || patterns.some((pattern) => `${file}/`.startsWith(`${pattern}/`));
}

/** A change with too many files to list touches everything. */
export const touches = ({ work }: Task, patterns: string[]) => work?.files?.some(matcher(patterns)) ?? true;

/** Goes by the folders in front of any wildcard, so it may see an overlap that no file would be in. */
export function scopesOverlap(a: string[], b: string[]): boolean {
  const roots = (scope: string[]) => scope.map((pattern) => `${pattern}/`.replace(/[^/]*[*?[{].*/s, ""));
  const others = roots(b);
  return roots(a).some((root) => others.some((other) => root.startsWith(other) || other.startsWith(root)));
}

const CI_CONFIG = [
  ".{github,gitea,forgejo}/{workflows,actions}",
  ".{ci,circleci,buildkite,gitlab,teamcity,woodpecker,semaphore,tekton,azure-pipelines}",
  ".{gitlab-ci,travis,drone,woodpecker,cirrus,appveyor}.{yml,yaml}",
  "{azure-pipelines,bitbucket-pipelines,appveyor,cloudbuild,buildspec,codemagic}*.{yml,yaml}",
  "**/Jenkinsfile*",
];

/** What steers the agents, or runs with the repository's secrets. In any letter case, as some file systems ignore it. */
export function guardedIn(files: string[]): string[] | undefined {
  const matches = matcher([".fleet", ...CI_CONFIG], true);
  // As a link, the folder itself could lead anywhere.
  const guarded = files.filter((file) => (matches(file) && !isDoc(file)) || /^\.(github|gitea|forgejo)$/i.test(file));
  return guarded.length > 0 ? guarded.slice(0, 50) : undefined;
}
