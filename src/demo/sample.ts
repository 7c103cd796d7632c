// The demo's repository before any agent has touched it.

const AGENT = "node .fleet/scripted-agent.mjs";

export const SAMPLE_FILES = {
  "till.mjs": `import { commands } from "./commands.mjs";

const [name, ...items] = process.argv.slice(2);
console.log(commands[name](items));
`,
  "commands.mjs": "export const commands = {};\n",
  ".fleet/config.yaml": `checks: ["node --test"]
roles:
  planner: { agent: command, run: "${AGENT}", family: scripted-planner }
  developer: { agent: command, run: "${AGENT}", family: scripted-developer, count: 2 }
  reviewer: { agent: command, run: "${AGENT}", family: scripted-reviewer }
`,
  ".fleet/projects/till.md": `# A till for a small shop

Items are given as NAME=PRICE, such as tea=4.35. Money is counted in whole cents.

- \`total\` prints what they cost together.
- \`receipt\` prints a line for each item, and the total.
- An item with no price is an error.
`,
};

export const SAMPLE_RUN = ["till.mjs", "receipt", "tea=4.35", "scone=2.10", "jam=0.55"];
