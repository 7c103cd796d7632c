import { describeMinds, independent } from "../board/checks.ts";
import type { Agent } from "../board/moves.ts";
import type { Mind, RoleName, Terms } from "../board/types.ts";
import { CONFIG_FILE, type Config, type RoleConfig } from "../config/config.ts";
import {
  type Cli,
  CREDENTIAL_VARIABLES,
  familyOf,
  MODEL_ALIASES,
  MODELS,
  PROVIDER_OF,
  type Providers,
} from "../config/providers.ts";
import { usageError } from "../errors.ts";

export interface Member extends Agent {
  /** A verifier has none. */
  cli?: { name: Cli; model: string } | { name: "command"; run: string };
}

export interface Team {
  members: Member[];
  independence: Terms["independence"];
}

const THINKING_ROLES = ["planner", "developer", "reviewer"] as const;
type ThinkingRole = (typeof THINKING_ROLES)[number];

/** With both providers, one family builds and the other plans and reviews. */
export function defaultClis({ anthropic, openai }: Providers): { builder: Cli; judge: Cli } | undefined {
  return anthropic || openai
    ? { builder: openai ? "codex" : "claude", judge: anthropic ? "claude" : "codex" }
    : undefined;
}

function independenceOf(config: Config, providers: Providers): Terms["independence"] {
  return config.review.independence ?? (providers.anthropic && providers.openai ? "family" : "model");
}

function numbered(role: RoleName, count: number, traits: Omit<Member, "name" | "role"> = {}): Member[] {
  return Array.from({ length: count }, (_, at) => ({ name: `${role}-${at + 1}`, role, ...traits }));
}

function cliFor(role: ThinkingRole, { agent, model = "" }: RoleConfig, providers: Providers): Cli {
  const family = familyOf(MODEL_ALIASES.get(model) ?? model, "");
  const byModel = (["claude", "codex"] as const).find((name) => PROVIDER_OF[name] === family);
  const cli =
    (agent as Cli | undefined) ?? byModel ?? defaultClis(providers)?.[role === "developer" ? "builder" : "judge"];
  if (!cli) {
    const variables = Object.values(CREDENTIAL_VARIABLES).flat().join(", ");
    throw usageError(
      `no model provider has a key: none of ${variables} is set\nRun: export ANTHROPIC_API_KEY=... (or another of them), then: fleet start\nTo see fleet work with no key, run: fleet demo`,
    );
  }
  if (providers[PROVIDER_OF[cli]]) return cli;
  const variables = CREDENTIAL_VARIABLES[PROVIDER_OF[cli]];
  throw usageError(
    `the ${role} runs ${cli}, which has no key: ${variables.join(" or ")} is not set\nRun: export ${variables[0]}=... (or change roles.${role} in ${CONFIG_FILE}), then: fleet start`,
  );
}

function membersOf(role: ThinkingRole, wanted: RoleConfig, providers: Providers): Member[] {
  const { count = 1, family = role, run } = wanted;
  if (count === 0) return [];
  if (run) {
    const mind = { family: familyOf(family, family), model: family };
    return numbered(role, count, { cli: { name: "command", run }, mind, declared: true });
  }
  const name = cliFor(role, wanted, providers);
  const named = wanted.model ?? MODELS[name][wanted.tier ?? (role === "developer" ? "mid" : "top")];
  const model = MODEL_ALIASES.get(named) ?? named;
  return numbered(role, count, { cli: { name, model }, mind: { family: familyOf(model, PROVIDER_OF[name]), model } });
}

function mindOf(members: Member[], role: RoleName): Mind | undefined {
  return members.find((member) => member.role === role)?.mind;
}

function requireValidPass({ members, independence }: Team): void {
  const [developer, reviewer] = [mindOf(members, "developer"), mindOf(members, "reviewer")];
  if (!developer || (reviewer && independent([reviewer], [developer], independence))) return;
  const cause = !reviewer
    ? "there is no reviewer"
    : `the developer and the reviewer are of the same ${independence} (${reviewer[independence]})`;
  const fix = !reviewer
    ? "Add roles.reviewer"
    : members.some((member) => member.role === "reviewer" && member.declared)
      ? "Give roles.reviewer another `family`"
      : independence === "model"
        ? "Give roles.reviewer another model or tier"
        : "Give roles.reviewer the other agent, or another model with `review: { independence: model }`,";
  throw usageError(
    `this team could never produce a valid pass: ${cause}\n${fix} in ${CONFIG_FILE}, then run: fleet start`,
  );
}

/** The verifiers alone. They need no key. */
export function verifiersOnly(config: Config, providers: Providers): Team {
  return {
    members: numbered("verifier", config.roles?.verifier?.count ?? 1),
    independence: independenceOf(config, providers),
  };
}

export function formTeam(config: Config, providers: Providers): Team {
  const roles: NonNullable<Config["roles"]> = config.roles ?? { planner: {}, developer: { count: 2 }, reviewer: {} };
  const thinkers = THINKING_ROLES.flatMap((role) => (roles[role] ? membersOf(role, roles[role], providers) : []));
  const verifiers = verifiersOnly(config, providers);
  const team = { ...verifiers, members: [...thinkers, ...verifiers.members] };
  requireValidPass(team);
  return team;
}

export function clisOf(members: Member[]): Cli[] {
  return (["claude", "codex"] as const).filter((name) => members.some((member) => member.cli?.name === name));
}

/** What `fleet start` says about the team. */
export function describeTeam({ members }: Team, config: Config, providers: Providers): string[] {
  const lines = [...THINKING_ROLES, "verifier"].flatMap((role) => {
    const group = members.filter((member) => member.role === role);
    const cli = group[0]?.cli;
    const runs = !cli
      ? "no model"
      : cli.name === "command"
        ? "your command"
        : `${cli.name}, ${cli.model}, on ${providers[PROVIDER_OF[cli.name]]?.variable}`;
    return group.length > 0 ? [`  ${group.length} ${role.padEnd(9)}  ${runs}`] : [];
  });
  const [developer, reviewer] = [mindOf(members, "developer"), mindOf(members, "reviewer")];
  if (developer && reviewer && developer.family === reviewer.family) {
    lines.push(
      `One model family only: ${describeMinds([reviewer])} reviews the work of a different model, ${developer.model}.`,
    );
  }
  for (const role of (["qa", "docs"] as const).filter((name) => config.roles?.[name])) {
    lines.push(`roles.${role} is not started: this release has no ${role} role.`);
  }
  return ["Team:", ...lines];
}
