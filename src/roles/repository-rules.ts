import { readBlobs } from "../git/read.ts";
import { gitList, type Repo } from "../git/run.ts";

const RULE_FILE = /^(.*\/)?(CLAUDE|AGENTS)\.md$|^\.claude\/rules\/.*\.md$/;
const LIMIT = 48_000;

/** The instruction files of a commit, nearest the root first. Those that do not fit are only named. */
export async function readRepositoryRules(repo: Repo, commit: string): Promise<string> {
  const depth = (path: string) => path.replace(/^\.claude\/(rules\/)?/, "").split("/").length;
  const paths = (await gitList(repo, ["ls-tree", "-r", "-z", "--name-only", commit]))
    .filter((path) => RULE_FILE.test(path))
    .sort((a, b) => depth(a) - depth(b));
  const texts = await readBlobs(
    repo,
    paths.map((path) => `${commit}:${path}`),
  );
  let room = LIMIT;
  const parts = paths.flatMap((path, at) => {
    const text = texts[at]?.trim();
    // One of the two files is often a link to the other.
    if (!text || texts.indexOf(texts[at]) < at) return [];
    if (text.length > room) return [`### ${path}\n\nToo long to include. Read it with: git show ${commit}:${path}`];
    room -= text.length;
    return [`### ${path}\n\n${text}`];
  });
  return parts.join("\n\n");
}
