import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

// The demo's `command` agent, for every role. Its answers are fixed, and three of them are wrong on purpose.

const prompt = readFileSync(0, "utf8");
const title = /^# Task \d+: (.*)$/m.exec(prompt)?.[1];
const firstTry = process.env.FLEET_ROUND === "1";
const read = (file: string) => readFileSync(file, "utf8");

const TASKS = [
  {
    key: "money",
    title: "Count money in cents",
    intent: "Parse and print prices, with no rounding errors.",
    depends: [],
  },
  {
    key: "basket",
    title: "Read a basket of items",
    intent: "Parse NAME=PRICE. An item with no price is an error.",
    depends: ["money"],
  },
  { key: "total", title: "Add the total command", intent: "Print what the items cost together.", depends: ["basket"] },
  {
    key: "receipt",
    title: "Add the receipt command",
    intent: "Print a line for each item, and the total.",
    depends: ["basket"],
  },
];

function write(name: string, code: string, assertion: string): void {
  writeFileSync(`${name}.mjs`, `${code}\n`);
  const imports = `import assert from "node:assert";\nimport test from "node:test";\nimport * as it from "./${name}.mjs";`;
  writeFileSync(`${name}.test.mjs`, `${imports}\n\ntest("${name}", () => ${assertion});\n`);
}

/** Both commands go on the same line, so the one that merges second conflicts. */
function register(name: string): void {
  const present = [...read("commands.mjs").matchAll(/^import \{ (\w+) \}/gm)].map((match) => match[1]);
  const names = [...new Set([...present, name])];
  const imports = names.map((each) => `import { ${each} } from "./${each}.mjs";\n`).join("");
  writeFileSync("commands.mjs", `${imports}\nexport const commands = { ${names.join(", ")} };\n`);
}

const USES_BASKET = 'import { basket, sum } from "./basket.mjs";\nimport { show } from "./money.mjs";\n\n';

const BUILDS: Record<string, () => void> = {
  money: () =>
    write(
      "money",
      `export const cents = (price) => Math.${firstTry ? "floor" : "round"}(Number(price) * 100);
export const show = (amount) => (amount / 100).toFixed(2);`,
      'assert.equal(it.cents("4.35"), 435)',
    ),
  basket: () =>
    write(
      "basket",
      `import { cents } from "./money.mjs";

export const basket = (items) =>
  items.map((item) => {
    const [name, price] = item.split("=");${firstTry ? "" : '\n    if (!price) throw new Error(name + " has no price");'}
    return { name, price: cents(price) };
  });
export const sum = (lines) => lines.reduce((all, line) => all + line.price, 0);`,
      'assert.equal(it.sum(it.basket(["a=1.10", "b=2"])), 310)',
    ),
  total() {
    write(
      "total",
      `${USES_BASKET}export const total = (items) => show(sum(basket(items)));`,
      'assert.equal(it.total(["a=1", "b=2.5"]), "3.50")',
    );
    register("total");
  },
  receipt() {
    write(
      "receipt",
      `${USES_BASKET}export function receipt(items) {
  const lines = basket(items);
  const rows = [...lines, { name: "TOTAL", price: sum(lines) }];
  return rows.map(({ name, price }) => name.padEnd(8) + show(price).padStart(6)).join("\\n");
}`,
      'assert.match(it.receipt(["a=1"]), /TOTAL +1.00$/)',
    );
    register("receipt");
  },
};

/** Says what an agent would be doing, at a pace that a person can follow if one is watching. */
async function act(...steps: string[]): Promise<void> {
  for (const step of steps) {
    console.log(step);
    await sleep(Number(process.env.DEMO_STEP_MS ?? 0));
  }
}

async function answer(): Promise<object> {
  if (process.env.FLEET_ROLE === "planner") {
    await act(
      "Read till.mjs",
      "Read commands.mjs",
      "Money comes first, then the basket. The two commands can be built side by side.",
    );
    return { tasks: TASKS };
  }
  const task = TASKS.find((each) => each.title === title);
  if (!task) throw new Error(`the script has no answer for "${title}"`);
  if (process.env.FLEET_ROLE === "developer") {
    const opening = firstTry ? task.intent : `It came back: ${/Last round, (.*)/.exec(prompt)?.[1]}`;
    await act(opening, "Read commands.mjs", `Write ${task.key}.mjs`, `Write ${task.key}.test.mjs`);
    BUILDS[task.key]?.();
    return { outcome: "done", summary: task.intent, message: `${task.title}\n\n${task.intent}` };
  }
  await act(`Read ${task.key}.mjs`, `Read ${task.key}.test.mjs`);
  const lax = task.key === "basket" && !read("basket.mjs").includes("throw");
  return lax
    ? { verdict: "changes", findings: ["an item with no price counts as NaN, and must be an error"] }
    : { verdict: "pass" };
}

writeFileSync(process.env.FLEET_RESULT ?? "", JSON.stringify(await answer()));
