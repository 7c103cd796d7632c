import { makesChange } from "../board/board.ts";
import { oneLine } from "../text.ts";
import { dollars, duration } from "../views/format.ts";
import { projectWarnings } from "../views/tasks.ts";
import { bar, clip, type Line, lengthOf, type Span, spread } from "./cells.ts";
import type { Facts } from "./feed.ts";
import { KEYS, type Scene } from "./keys.ts";

// The lines above and below the panes.

function controllerState({ controller, crashed }: Facts, now: number): Span {
  if (!controller) return crashed ? ["✗ controller gone", "bad"] : ["○ stopped", "dim"];
  if (controller.phase !== "up") return [`◌ ${controller.phase}`, "accent"];
  return [
    `● ${{ team: "running", ask: "answering", verifiers: "checking", collect: "collecting" }[controller.mode]} ${duration(now - controller.since)}`,
    "good",
  ];
}

export function header({ facts, view }: Scene, width: number, now: number): Line[] {
  const { board, items, spend } = facts;
  const project = board.projects.get(view.project);
  let [built, all] = [0, 0];
  for (const { is, state, work } of board.tasks.values()) {
    const finished = state === "done" || state === "landed";
    if (is.project !== view.project || !makesChange(is.kind) || state === "dropped" || (finished && !work)) continue;
    all += 1;
    built += Number(finished);
  }
  const needs: Span =
    items.length > 0
      ? [` ▲ ${items.length} ${items.length > 1 ? "need" : "needs"} you `, "alert"]
      : ["nothing needs you", "dim"];
  const share = spend.budget ? spend.today / spend.budget : 0;
  const gauge = Math.max(6, Math.floor(width / 8));
  const warning = [...facts.troubles.values(), ...projectWarnings(project)][0];
  return [
    spread(
      [
        [" fleet ", "selected"],
        [` ${view.project}`, "bold"],
        [project ? ` on ${project.base}` : "", "dim"],
        ["   "],
        controllerState(facts, now),
      ],
      [needs],
      width,
    ),
    spread(
      [
        [" "],
        ...bar(all ? built / all : 0, gauge, "good"),
        [` ${built} of ${all} built`],
        [`   ${dollars(spend.projects.get(view.project) ?? 0)}`],
        [" in all", "dim"],
      ],
      [
        [`${dollars(spend.today)}`],
        [spend.budget ? ` of $${spend.budget} today ` : " today ", "dim"],
        ...bar(share, gauge, share >= 1 ? "bad" : share >= 0.8 ? "warn" : "accent"),
      ],
      width,
    ),
    ...(warning ? [clip([[` ${oneLine(warning, 400)}`, "warn"]], width)] : []),
  ];
}

export function footer(scene: Scene, width: number): Line {
  const { prompt, notice, filter } = scene.view;
  if (prompt?.order?.confirm)
    return clip(
      [
        [` ${prompt.order.confirm} `, "alert"],
        [" y", "focus"],
        [" yes, any other key no", "dim"],
      ],
      width,
    );
  if (prompt) {
    const label = ` ${prompt.order?.ask ?? "Filter"}: `;
    let typed = [...prompt.text].slice(-width);
    while (typed.length > 0 && lengthOf([[label + typed.join("")]]) >= width) typed = typed.slice(1);
    return clip([[label, "focus"], [typed.join("")], [" ", "selected"]], width);
  }
  if (notice) return clip([[` ${oneLine(notice.text, 600)}`, notice.failed ? "bad" : "good"]], width);
  const last: Line = [
    ["?", "focus"],
    [" keys  ", "dim"],
    ["q", "focus"],
    [" quit ", "dim"],
  ];
  const hints: Line = [[" "], [filter && `/${filter}  `, "warn"]];
  for (const { names, label, hint, press } of KEYS) {
    const entry: Line = [
      [label, "focus"],
      [` ${hint}  `, "dim"],
    ];
    if (hint && press(scene, names[0] ?? "") && lengthOf([...hints, ...entry, ...last]) <= width) hints.push(...entry);
  }
  return spread(hints, last, width);
}
