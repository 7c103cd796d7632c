import { chmodSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });

const common = { bundle: true, platform: "node", target: "node20", logLevel: "warning" };

await Promise.all([
  // Bundled for start-up time, and split so that a command loads only its own code.
  build({
    ...common,
    entryPoints: { fleet: "src/cli/main.ts", controller: "src/controller/main.ts" },
    outdir: "dist",
    format: "esm",
    splitting: true,
    loader: { ".md": "text" },
    // These two load native code.
    external: ["dockerode", "libsql"],
    // Bundled CommonJS libraries need a `require`.
    banner: {
      js: 'import { createRequire as requireFrom } from "node:module";\nconst require = requireFrom(import.meta.url);',
    },
  }),
  build({ ...common, entryPoints: ["src/runner/main.ts"], outfile: "dist/runner.cjs", format: "cjs" }),
  build({ ...common, entryPoints: ["src/demo/scripted-agent.ts"], outfile: "dist/scripted-agent.js", format: "esm" }),
]);
chmodSync("dist/fleet.js", 0o755);
