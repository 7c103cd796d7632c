import { usageError } from "../errors.ts";

export type ProviderName = "anthropic" | "openai";
export type Cli = "claude" | "codex";
export type Tier = "top" | "mid" | "small";

export const PROVIDER_OF: Record<Cli, ProviderName> = { claude: "anthropic", codex: "openai" };

export const MODELS: Record<Cli, Record<Tier, string>> = {
  claude: { top: "claude-opus-5-6", mid: "claude-sonnet-5-6", small: "claude-haiku-5-5" },
  codex: { top: "gpt-6.3-astra", mid: "gpt-6.2-sol", small: "gpt-6-luna" },
};

/** Claude Code's short names, so that two spellings of one model are not taken for two models. */
export const MODEL_ALIASES = new Map([
  ["opus", MODELS.claude.top],
  ["sonnet", MODELS.claude.mid],
  ["haiku", MODELS.claude.small],
]);

/** Goes by the name, so that other versions of a top model count too. A model that fleet does not know is not one. */
export const isTopTier = (model: string) => /opus|fable|astra/i.test(model);

/** In order: the first that is set is used. */
export const CREDENTIAL_VARIABLES: Record<ProviderName, string[]> = {
  anthropic: ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"],
  openai: ["OPENAI_API_KEY"],
};

const ADDRESSES: Record<ProviderName, [variable: string, otherwise: string]> = {
  anthropic: ["ANTHROPIC_BASE_URL", "https://api.anthropic.com"],
  openai: ["OPENAI_BASE_URL", "https://api.openai.com/v1"],
};

export interface Provider {
  /** The variable that the secret came from. */
  variable: string;
  secret: string;
  baseUrl: string;
}

export type Providers = Partial<Record<ProviderName, Provider>>;

export function readProviders(env: NodeJS.ProcessEnv): Providers {
  const providers: Providers = {};
  for (const name of ["anthropic", "openai"] as const) {
    const variable = CREDENTIAL_VARIABLES[name].find((each) => env[each]?.trim());
    if (!variable) continue;
    const secret = env[variable]?.trim() ?? "";
    if (/[^!-~]/.test(secret))
      throw usageError(
        `${variable} holds a space or a character that no key has\nCopy the key again: export ${variable}=...`,
      );
    const [addressVariable, otherwise] = ADDRESSES[name];
    const baseUrl = (env[addressVariable]?.trim() || otherwise).replace(/\/+$/, "");
    if (!/^https?:$/.test(URL.parse(baseUrl)?.protocol ?? "")) {
      throw usageError(
        `${addressVariable} is not an http or https address\nCorrect it, or run: unset ${addressVariable}`,
      );
    }
    providers[name] = { variable, secret, baseUrl };
  }
  return providers;
}

/** A model's maker, going by its id, since a proxy can serve one maker's models through another's API. */
export function familyOf(model: string, otherwise: string): string {
  if (/claude|anthropic/i.test(model)) return "anthropic";
  return /(^|[/.])(gpt|o\d|codex|openai)/i.test(model) ? "openai" : otherwise;
}
