import { createParser } from "eventsource-parser";
import * as z from "zod";
import type { Usage } from "../ledger/ledger.ts";

const Count = z.number().nonnegative().nullish();

const Reply = z.object({
  model: z.string().nullish(),
  usage: z
    .object({
      input_tokens: Count,
      output_tokens: Count,
      cache_read_input_tokens: Count,
      cache_creation_input_tokens: Count,
      input_tokens_details: z.object({ cached_tokens: Count, cache_write_tokens: Count }).nullish(),
    })
    .nullish(),
});

/** A plain reply, or an event of either API, which may wrap one. */
const Payload = Reply.extend({ message: Reply.optional(), response: Reply.optional() });

/** Reads the model and the usage off a reply as it passes, streamed or not. */
export class Meter {
  model: string | undefined;
  readonly usage: Usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };
  private readonly events = createParser({ onEvent: ({ data }) => this.read(data) });
  private readonly decoder = new TextDecoder();
  private body = "";

  constructor(private readonly streamed: boolean) {}

  feed(chunk: Buffer): void {
    const text = this.decoder.decode(chunk, { stream: true });
    if (this.streamed) this.events.feed(text);
    else this.body += text;
  }

  end(): void {
    this.read(this.body);
  }

  private read(json: string): void {
    if (!json.includes('"usage"') && !json.includes('"model"')) return;
    let payload: z.infer<typeof Payload>;
    try {
      payload = Payload.parse(JSON.parse(json));
    } catch {
      return;
    }
    const { model, usage } = payload.message ?? payload.response ?? payload;
    this.model = model || this.model;
    if (!usage) return;
    // Anthropic counts cached tokens beside the input, and OpenAI inside it. Later events restate running totals.
    const { cached_tokens: read, cache_write_tokens: written } = usage.input_tokens_details ?? {};
    if (usage.input_tokens != null) this.usage.input = Math.max(0, usage.input_tokens - (read ?? 0) - (written ?? 0));
    this.usage.cacheRead = usage.cache_read_input_tokens ?? read ?? this.usage.cacheRead;
    this.usage.cacheWrite = usage.cache_creation_input_tokens ?? written ?? this.usage.cacheWrite;
    this.usage.output = usage.output_tokens ?? this.usage.output;
  }
}
