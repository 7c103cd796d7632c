import { DOCS_FOLDER } from "../board/paths.ts";
import { readBlobs } from "../git/read.ts";
import { gitList, type Repo } from "../git/run.ts";
import { opening } from "./page.ts";

const LIMIT = 4_000;
const PAGES_SHOWN = 12;
const FIRST = ["architecture", "stack", "features", "learnings"].map((name) => `${DOCS_FOLDER}/${name}.md`);

/** The opening of each page. They share the room evenly, and what a short one leaves goes to the others. */
export function digestOf(pages: [path: string, text: string][]): string {
  const parts = new Map<string, string>();
  let room = LIMIT;
  for (const [path, text] of pages.toSorted((a, b) => a[1].length - b[1].length)) {
    const share = Math.floor(room / (pages.length - parts.size));
    const title = `==> ${path}${path.length + text.length + 7 > share ? " (its opening: read the file for more)" : ""}\n`;
    const part = title.length + 2 > share ? "" : title + opening(text, share - title.length - 2);
    parts.set(path, part);
    room -= part.length + 2;
  }
  return pages.flatMap(([path]) => parts.get(path) || []).join("\n\n");
}

export async function readDocsDigest(repo: Repo, commit: string): Promise<string> {
  const rank = (path: string) => (FIRST.includes(path) ? FIRST.indexOf(path) : FIRST.length);
  const paths = (await gitList(repo, ["ls-tree", "-r", "-z", "--name-only", commit, `${DOCS_FOLDER}/`]))
    .filter((path) => /^[^\n]*\.md$/i.test(path))
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, PAGES_SHOWN);
  const texts =
    paths.length > 0
      ? await readBlobs(
          repo,
          paths.map((path) => `${commit}:${path}`),
        )
      : [];
  return digestOf(
    paths.map((path, at): [string, string] => [path, texts[at]?.trim() ?? ""]).filter(([, text]) => text),
  );
}
