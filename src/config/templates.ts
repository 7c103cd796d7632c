import { DEFAULT_IMAGE } from "./config.ts";
import type { Toolchain } from "./detect.ts";
import { BRIEF_HEADINGS } from "./markdown.ts";
import type { Cli } from "./providers.ts";

// The files that `fleet new` writes.

export function configTemplate(
  toolchain: Toolchain | undefined,
  clis: { builder: Cli; judge: Cli } | undefined,
): string {
  const { builder = "codex", judge = "claude" } = clis ?? {};
  const roles = `roles:
  planner: { agent: ${judge}, tier: top }
  developer: { agent: ${builder}, tier: mid, count: 2 }
  reviewer: { agent: ${judge}, tier: top }`;
  return `# Read at \`fleet start\`. Every key is optional.
version: 1

# The image that agents work in. Add tools to it in .fleet/Dockerfile.
image: { from: "${toolchain?.image ?? DEFAULT_IMAGE}" }

# Runs in a clean checkout, before each build and each verification.
${toolchain?.setup ? `setup: ${toolchain.setup}` : "# setup: npm ci"}

# A change merges only if these pass.
${toolchain?.checks.length ? `checks: ${JSON.stringify(toolchain.checks)}` : '# checks: ["npm test"]'}

# US dollars at list prices. Model calls are refused once one is reached.
budget: { day: 50, task: 10 }

# Exactly these run, plus a verifier. Without \`roles\`, fleet picks a team for the keys that it finds.
${clis ? roles : roles.replace(/^/gm, "# ")}
`;
}

export function dockerfileTemplate(toolchain: Toolchain | undefined): string {
  return `# What your agents need. BASE is \`image.from\` in config.yaml.
# fleet adds git, its runner and the agent CLIs on top.
ARG BASE
FROM \${BASE}
${toolchain?.install ?? "# RUN apt-get update && apt-get install -y --no-install-recommends build-essential"}
`;
}

const HINTS = [
  "What should exist when this is done, and for whom? The planner reads this page and the repository.",
  "Behaviour that someone could check, one point a line.",
  "Libraries to use or avoid, interfaces to keep, conventions to follow.",
  "What to leave alone.",
];

export function briefTemplate(project: string, base: string): string {
  const sections = BRIEF_HEADINGS.map((heading, at) => `\n## ${heading}\n\n<!-- hint: ${HINTS[at]} -->\n`);
  return `---\nbase: ${JSON.stringify(base)}\n---\n# ${project}\n${sections.join("")}`;
}
