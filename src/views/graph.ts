import type { State, Task } from "../board/types.ts";
import { oneLine } from "../text.ts";

/** A longer chain starts again at the margin. */
const DEEPEST = 12;

const edgesOf = (tasks: Task[]) => {
  const ids = new Set(tasks.map(({ is }) => is.id));
  return new Map(tasks.map(({ is }) => [is.id, is.depends.filter((id) => ids.has(id))]));
};

/** A tree in which each task stands once, under the dependency that would be done last. */
export function graphAsText(tasks: Task[]): string {
  const [needs, byId] = [edgesOf(tasks), new Map(tasks.map((task) => [task.is.id, task]))];
  const dependents = new Map<number, number[]>(tasks.map(({ is }) => [is.id, []]));
  for (const [id, others] of needs) for (const other of others) dependents.get(other)?.push(id);
  const unmet = new Map([...needs].map(([id, others]) => [id, others.length]));
  const roots = [...unmet.keys()].filter((id) => unmet.get(id) === 0);
  const children = new Map<number, number[]>();
  const order = [...roots];
  for (const id of order) {
    const freed = (dependents.get(id) ?? []).filter(
      (other) => unmet.set(other, (unmet.get(other) ?? 0) - 1).get(other) === 0,
    );
    children.set(id, freed);
    order.push(...freed);
  }
  // Dropped tasks can depend on each other in a circle.
  roots.push(...[...unmet.keys()].filter((id) => !children.has(id)));

  const lines: string[] = [];
  function draw(id: number, lead: string, margin: string, depth: number, parent?: number): void {
    const { is, state } = byId.get(id) as Task;
    const others = is.depends.filter((other) => other !== parent);
    lines.push(
      `${lead}${id} ${oneLine(is.title, 70)} [${state}]${others.length > 0 ? `, ${parent ? "also " : ""}after ${others.join(", ")}` : ""}`,
    );
    const below = children.get(id) ?? [];
    if (depth === DEEPEST) return void roots.push(...below);
    for (const [at, child] of below.entries()) {
      const last = at === below.length - 1;
      draw(child, margin + (last ? "└─ " : "├─ "), margin + (last ? "   " : "│  "), depth + 1, id);
    }
  }
  for (const id of roots) draw(id, "", "", 0);
  return lines.join("\n");
}

const FILLS: Partial<Record<State, string>> = {
  done: "#d3f2d8",
  landed: "#e6e6e6",
  blocked: "#f8d4d4",
  draft: "#fbeec1",
};

/** Every sign in a title is an entity, so that none is Mermaid's syntax. */
export function graphAsMermaid(tasks: Task[]): string {
  const label = (text: string) => text.replace(/[^\p{L}\p{N}\p{M} ,.]/gu, (sign) => `#${sign.codePointAt(0)};`);
  return [
    "flowchart TD",
    ...tasks.map(({ is, state }) => `  t${is.id}["${is.id} ${label(oneLine(is.title, 70))}<br>${state}"]:::${state}`),
    ...[...edgesOf(tasks)].flatMap(([id, others]) => others.map((other) => `  t${other} --> t${id}`)),
    ...Object.entries(FILLS).map(([state, fill]) => `  classDef ${state} fill:${fill},color:#000`),
  ].join("\n");
}
