import { makesChange } from "../board/board.ts";
import { describeMinds, independent } from "../board/checks.ts";
import type { Agent } from "../board/moves.ts";
import type { Duty, Mind, Terms } from "../board/types.ts";
import { CONFIG_FILE, type Config } from "../config/config.ts";
import {
  type Cli,
  CREDENTIAL_VARIABLES,
  familyOf,
  isTopTier,
  MODEL_ALIASES,
  MODELS,
  PROVIDER_OF,
  type Providers,
} from "../config/providers.ts";
import { usageError } from "../errors.ts";
import type { Catalogue, Role } from "./catalogue.ts";

/** One way to do a role's runs. */
export interface Engine {
  cli: { name: Cli; model: string } | { name: "command"; run: string };
  mind: Mind;
  form: "lean" | "full";
}

export interface Member extends Agent {
  display?: string;
  /** One for each of its minds. */
  engines: Engine[];
}

/** All that agents are made from. */
export interface Staff {
  roles: Catalogue;
  providers: Providers;
  independence: Terms["independence"];
}

/** How many agents each role has. One that had some, and has none now, counts 0. */
export type Counts = Map<string, number>;

const CLIS = ["claude", "codex"] as const;

export function staffOf(config: Config, roles: Catalogue, providers: Providers): Staff {
  const independence = config.review.independence ?? (providers.anthropic && providers.openai ? "family" : "model");
  return { roles, providers, independence };
}

export const usualCounts = (roles: Catalogue): Counts =>
  new Map([...roles].flatMap(([id, { count }]) => (count > 0 ? [[id, count]] : [])));

/** The CLIs that have a key, in order of preference. With both, one family writes and the other judges. */
export function usableClis(providers: Providers, writing: boolean): Cli[] {
  return (writing ? CLIS.toReversed() : CLIS).filter((name) => providers[PROVIDER_OF[name]]);
}

function engineOn(name: Cli, { model: pinned, tier = "mid" }: Role): Engine {
  const model = pinned ? (MODEL_ALIASES.get(pinned) ?? pinned) : MODELS[name][tier];
  const mind = { family: familyOf(model, PROVIDER_OF[name]), model };
  return { cli: { name, model }, mind, form: isTopTier(model) ? "lean" : "full" };
}

const writes = ({ takes }: Role) => takes !== "design" && makesChange(takes);

/** The CLI that a role names, outright or by its model. */
function namedCli({ agent, model = "" }: Role): Cli | undefined {
  const family = familyOf(MODEL_ALIASES.get(model) ?? model, "");
  return CLIS.find((name) => name === agent) ?? CLIS.find((name) => PROVIDER_OF[name] === family);
}

/** Empty when it needs a key that is not set. */
export function enginesOf(staff: Staff, role: Role): Engine[] {
  const { run, family = role.id } = role;
  if (run)
    return [{ cli: { name: "command", run }, mind: { family: familyOf(family, family), model: family }, form: "full" }];
  if (role.takes === "verify") return [];
  const named = namedCli(role);
  const engines = usableClis(staff.providers, writes(role))
    .filter((name) => name === (named ?? name))
    .map((name) => engineOn(name, role));
  if (role.agent === "auto") return engines;
  const reviewers = [...staff.roles.values()].filter(({ takes, count }) => takes === "review" && count > 0);
  const reviewable =
    writes(role) && engines.find(({ mind }) => reviewers.every((reviewer) => canJudge(staff, reviewer, mind)));
  return reviewable ? [reviewable] : engines.slice(0, 1);
}

const canJudge = (staff: Staff, reviewer: Role, writer: Mind) =>
  enginesOf(staff, reviewer).some(({ mind }) => independent([mind], [writer], staff.independence));

export function requireEngines(staff: Staff, role: Role, command = "fleet start"): Engine[] {
  const engines = enginesOf(staff, role);
  if (engines.length > 0 || role.takes === "verify") return engines;
  const cli = namedCli(role);
  if (!cli) {
    const variables = Object.values(CREDENTIAL_VARIABLES).flat().join(", ");
    throw usageError(
      `no model provider has a key: none of ${variables} is set\nRun: export ANTHROPIC_API_KEY=... (or another of them), then: ${command}\nTo see fleet work with no key, run: fleet demo`,
    );
  }
  const variables = CREDENTIAL_VARIABLES[PROVIDER_OF[cli]];
  throw usageError(
    `the ${role.id} runs ${cli}, which has no key: ${variables.join(" or ")} is not set\nRun: export ${variables[0]}=... (or change roles.${role.id} in ${CONFIG_FILE}), then: ${command}`,
  );
}

/** With `agent: auto`, a reviewer chooses its family for each task, and the agents of any other role take the families in turn. */
export function memberOf(staff: Staff, role: Role, number: number): Member {
  if (role.takes === "design") throw usageError(`the ${role.id} takes no task\nTo talk to it, run: fleet design`);
  const all = requireEngines(staff, role);
  const engines = all.filter((_, at) => role.takes === "review" || at === (number - 1) % all.length);
  const minds = engines.map(({ mind }) => mind);
  return {
    name: `${role.id}-${number}`,
    role: role.id,
    takes: role.takes,
    display: role.display,
    engines,
    minds,
    declared: Boolean(role.run),
  };
}

export function membersOf(staff: Staff, counts: Counts): Member[] {
  return [...staff.roles.values()].flatMap((role) =>
    Array.from({ length: counts.get(role.id) ?? 0 }, (_, at) => memberOf(staff, role, at + 1)),
  );
}

/** The roles that the board goes by. To stop a reviewer's agents pauses its reviews, and never waives them. */
export function rolesInForce({ roles }: Staff, counts: Counts): Role[] {
  return [...roles.values()].filter(
    ({ id, takes, count }) => counts.get(id) || (takes === "review" && (count > 0 || counts.has(id))),
  );
}

export const termsRoles = (roles: Role[]): Terms["roles"] =>
  roles.map(({ id, takes, when = [] }) => ({ name: id, takes: takes as Duty, when }));

/** Refuses a team that would pay for work which it could never pass. */
export function requireValidPass(staff: Staff, counts: Counts): void {
  const { independence } = staff;
  const reviewers = rolesInForce(staff, counts).filter(({ takes }) => takes === "review");
  const refuse = (cause: string, fix: string) =>
    usageError(`this team could never produce a valid pass: ${cause}\n${fix} in ${CONFIG_FILE}, then run: fleet start`);
  for (const { role, minds } of membersOf(staff, counts).filter(({ takes }) => makesChange(takes))) {
    if (reviewers.length === 0) throw refuse("there is no reviewer", "Add roles.reviewer");
    if (reviewers.every(({ when }) => when?.length))
      throw refuse("there is no reviewer for a change outside every `when`", "Add a reviewer with no `when`");
    for (const reviewer of reviewers) {
      requireEngines(staff, reviewer);
      const writer = minds.find((mind) => !canJudge(staff, reviewer, mind));
      if (!writer) continue;
      const other = reviewer.run
        ? "another `family`"
        : independence === "model"
          ? "another model or tier"
          : "`agent: auto`, or another model with `review: { independence: model }`,";
      throw refuse(
        `the ${role} and the ${reviewer.id} are of the same ${independence} (${writer[independence]})`,
        `Give roles.${reviewer.id} ${other}`,
      );
    }
  }
}

export function clisOf(members: Pick<Member, "engines">[]): Cli[] {
  return CLIS.filter((name) => members.some(({ engines }) => engines.some(({ cli }) => cli.name === name)));
}

export const describeEngine = ({ cli }: Engine) =>
  cli.name === "command" ? "your command" : `${cli.name}, ${cli.model}`;

/** What `fleet start` says about the team. */
export function describeTeam({ providers }: Staff, members: Member[]): string[] {
  const onKey = (engine: Engine) =>
    describeEngine(engine) +
    (engine.cli.name === "command" ? "" : `, on ${providers[PROVIDER_OF[engine.cli.name]]?.variable}`);
  const label = ({ role, display }: Member) => (display ? `${role} (${display})` : role);
  const width = Math.max(...members.map((member) => label(member).length));
  const lines = [...new Set(members.map(label))].map((name) => {
    const group = members.filter((member) => label(member) === name);
    const runs = [...new Set(group.flatMap(({ engines }) => engines.map(onKey)))];
    return `  ${group.length} ${name.padEnd(width)}  ${runs.join(group[0]?.takes === "review" ? "; or " : "; and ") || "no model"}`;
  });
  const [[developer] = [], reviewers = []] = ["build", "review"].map(
    (duty) => members.find(({ takes }) => takes === duty)?.minds,
  );
  if (developer && reviewers.length > 0 && reviewers.every(({ family }) => family === developer.family)) {
    lines.push(
      `One model family only: ${describeMinds(reviewers)} reviews the work of a different model, ${developer.model}.`,
    );
  }
  return ["Team:", ...lines];
}

export const howToEnlist = (id: string) =>
  `list it with the others under \`roles\` in ${CONFIG_FILE}, or run: fleet start ${id}=1`;
export const isOnCall = ({ takes }: Role) => takes === "ask" || takes === "analysis" || takes === "design";

/** Someone who has written a role expects it to run. */
export function describeUnused({ roles }: Staff, members: Member[]): string[] {
  return [...roles.values()]
    .filter(
      (role) => role.file && role.count === 0 && !isOnCall(role) && !members.some((member) => member.role === role.id),
    )
    .map(({ id, file }) => `${file} is not in the team. To have it run, ${howToEnlist(id)}`);
}
