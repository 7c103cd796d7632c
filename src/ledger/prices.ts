import { calcPrice } from "@pydantic/genai-prices";
import { familyOf, type ProviderName } from "../config/providers.ts";
import type { Usage } from "./ledger.ts";

/** The dearest current model of each maker that the price library knows. */
const DEAREST: Record<ProviderName, string> = { anthropic: "claude-fable-5-1", openai: "gpt-6-astra" };

/** At list prices. A model that is too new to have one is never taken as free. */
export function priceOf(provider: ProviderName, model: string, usage: Usage): { usd: number; estimated: boolean } {
  const tokens = {
    input_tokens: usage.input + usage.cacheRead + usage.cacheWrite,
    cache_read_tokens: usage.cacheRead,
    cache_write_tokens: usage.cacheWrite,
    output_tokens: usage.output,
  };
  const providerId = familyOf(model, provider) as ProviderName;
  const listed = calcPrice(tokens, model, { providerId });
  const price = listed ?? calcPrice(tokens, DEAREST[providerId], { providerId });
  if (!price) throw new Error(`the price library does not know ${DEAREST[providerId]}`);
  return { usd: price.total_price, estimated: !listed };
}
