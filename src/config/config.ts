import * as z from "zod";
import { readIfPresent } from "../files.ts";
import { Checks } from "./checks.ts";
import { fleetPath, type Place } from "./place.ts";
import { formatVersion, list, number, oneOf, parseYaml, section, text, whole } from "./yaml.ts";

export const CONFIG_FILE = ".fleet/config.yaml";
export const DEFAULT_IMAGE = "node:22-bookworm-slim";

const count = whole(0, 64).optional();

const Role = section({
  agent: oneOf(["claude", "codex", "command"]).optional(),
  tier: oneOf(["top", "mid", "small"]).optional(),
  model: text.regex(/^[\w@][\w.:/@[\]-]*$/, "expected a model id").optional(),
  count,
  run: text.optional(),
  family: text
    .toLowerCase()
    .regex(/^[\p{L}\p{N}][\p{L}\p{N} ._-]*$/u, "expected a short name")
    .optional(),
}).superRefine((role, context) => {
  const refuse = (key: string, message: string) => context.addIssue({ code: "custom", path: [key], message });
  if (role.agent === "command" && !role.run) refuse("agent", "a command agent needs `run`: the shell line to run");
  for (const key of role.agent === "command" ? (["model", "tier"] as const) : (["run", "family"] as const)) {
    if (role[key]) refuse(key, `${role.agent === "command" ? "does not go" : "goes only"} with \`agent: command\``);
  }
});
export type RoleConfig = z.infer<typeof Role>;

/** The config arrives with a clone, so it may not hold a credential or send an agent's calls elsewhere. */
const RESERVED_VARIABLE = /^(ANTHROPIC_|CLAUDE_|CODEX_|FLEET_|OPENAI_(API_KEY|BASE_URL)$|HOME$|(HTTPS?|NO)_PROXY$)/i;

const Env = z
  .record(z.string(), z.string({ error: "expected text" }), { error: "expected names and values" })
  .superRefine((env, context) => {
    for (const name of Object.keys(env)) {
      const refuse = (message: string) => context.addIssue({ code: "custom", path: [name], message });
      if (!/^[A-Za-z_]\w*$/.test(name)) refuse("not a name for a variable");
      if (RESERVED_VARIABLE.test(name))
        refuse("fleet sets this itself. Provider keys and addresses belong in your own environment");
    }
  });

const positive = (unit: string) => number(`a number of ${unit} above 0`, (n) => n > 0);
const minutes = number("a number of minutes, up to 1440", (n) => n > 0 && n <= 1440);

const Config = section({
  version: formatVersion,
  image: z
    .preprocess(
      (value) => (typeof value === "string" ? { from: value } : value),
      section({ from: text.regex(/^[a-z0-9][\w.:/@-]*$/, "expected an image name").default(DEFAULT_IMAGE) }),
    )
    .prefault({}),
  setup: list(text)
    .transform((lines) => lines.join(" && ") || undefined)
    .optional(),
  checks: Checks.default([]),
  env: Env.default({}),
  review: section({ independence: oneOf(["family", "model"]).optional(), rounds: whole(1, 20).default(3) }).prefault(
    {},
  ),
  budget: section({ day: positive("dollars").default(50), task: positive("dollars").default(10) }).prefault({}),
  timeouts: section({ run: minutes.default(60), check: minutes.default(30) }).prefault({}),
  roles: section(
    {
      planner: Role.optional(),
      developer: Role.optional(),
      reviewer: Role.optional(),
      qa: Role.optional(),
      docs: Role.optional(),
      verifier: section({ count: whole(1, 64).optional() }).optional(),
    },
    true,
  ).optional(),
});
export type Config = z.infer<typeof Config>;

export function parseConfig(source: string): Config {
  return parseYaml(source, Config, CONFIG_FILE);
}

export function readConfig(place: Place): Config {
  return parseConfig(readIfPresent(fleetPath(place, "config.yaml")) ?? "");
}
