import { taskOf } from "../board/board.ts";
import { isDoc } from "../board/paths.ts";
import type { Board, Line } from "../board/types.ts";
import type { Repo } from "../git/run.ts";
import type { Role } from "./catalogue.ts";
import { readDocsDigest } from "./docs-digest.ts";
import type { Background } from "./instructions.ts";
import { readRepositoryRules } from "./repository-rules.ts";
import { readSkills } from "./skills.ts";

const KEPT = 64;
const cache = new Map<string, unknown>();

/** What is read from a commit never changes. */
async function remembered<T>(key: string, read: () => Promise<T>): Promise<T> {
  const value = cache.has(key) ? (cache.get(key) as T) : await read();
  if (cache.size > KEPT) cache.clear();
  cache.set(key, value);
  return value;
}

/** Rules and skills come from the base, and the notes from integration: none from the branch under review. */
export async function readBackground(
  repo: Repo,
  board: Board,
  line: Pick<Line, "base" | "entries">,
  role: Role,
): Promise<Omit<Background, "standards">> {
  const base = line.base.commit;
  const noted =
    line.entries.findLast(({ task }) => taskOf(board, task).work?.files?.some(isDoc) ?? true)?.commit ?? base;
  const [rules, skills, digest] = await Promise.all([
    remembered(`rules ${base}`, () => readRepositoryRules(repo, base)),
    remembered(`skills ${base} ${role.skills}`, () => readSkills(repo, base, role)),
    remembered(`digest ${noted}`, () => readDocsDigest(repo, noted)),
  ]);
  return { rules, skills, digest };
}
