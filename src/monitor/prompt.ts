import type { Effect } from "./keys.ts";
import type { Prompt, View } from "./view.ts";

// Typing into the footer. Pure functions.

const last = (text: string) => [...text].at(-1) ?? "";
const first = (text: string) => [...text][0] ?? "";

/** The text before the cursor and after it, once a key has been pressed. */
function edit(before: string, after: string, name: string): [string, string] {
  const [back, ahead] = [before.slice(0, before.length - last(before).length), after.slice(first(after).length)];
  const edits = new Map<string, [string, string]>([
    ["backspace", [back, after]],
    ["delete", [before, ahead]],
    ["left", [back, last(before) + after]],
    ["right", [before + first(after), ahead]],
    ["home", ["", before + after]],
    ["end", [before + after, ""]],
    ["C-u", ["", after]],
    ["C-w", [before.replace(/\S*\s*$/, ""), after]],
  ]);
  return (
    edits.get({ "C-a": "home", "C-e": "end" }[name] ?? name) ?? [[...name].length === 1 ? before + name : before, after]
  );
}

/** The filter applies as it is typed. */
const showing = (prompt: Prompt): Effect => ({
  view: { prompt, ...(!prompt.order && { filter: (prompt.before + prompt.after).trim() }) },
});

/** Only `y` confirms. */
export function type({ before, after, order }: Prompt, name: string): Effect {
  const [closed, text] = [{ prompt: undefined }, before + after];
  if (order?.confirm) return { view: closed, order: /^y$/i.test(name) ? { args: order.args } : undefined };
  if (name === "escape") return { view: { ...closed, ...(!order && { filter: "" }) } };
  if (name === "enter")
    return { view: closed, order: order && text.trim() ? { args: [...order.args, text] } : undefined };
  const [left, right] = edit(before, after, name);
  return showing({ before: left, after: right, order });
}

/** Pasted text is only ever text: it presses no key, and confirms nothing. */
export function paste({ prompt }: View, pasted: string): Effect {
  return prompt && !prompt.order?.confirm
    ? showing({ ...prompt, before: prompt.before + pasted.replace(/\r\n?/g, "\n") })
    : {};
}
