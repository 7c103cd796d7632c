import { chmodSync, readFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });

const common = { bundle: true, platform: "node", target: "node20", logLevel: "warning" };

/** dockerode's ssh client and BuildKit session go unused, are slow to load, and need a compiler to install. */
const withoutSshAndBuildKit = {
  name: "without-ssh-and-buildkit",
  setup: (bundler) =>
    bundler.onLoad({ filter: /docker(-modem|ode).lib.(ssh|session|buildkit)\.js$/ }, () => ({ contents: "" })),
};

await Promise.all([
  // Bundled for start-up time, and split so that a command loads only its own code.
  build({
    ...common,
    entryPoints: { fleet: "src/cli/main.ts", controller: "src/controller/main.ts" },
    outdir: "dist",
    format: "esm",
    splitting: true,
    plugins: [withoutSshAndBuildKit],
    loader: { ".md": "text" },
    external: Object.keys(JSON.parse(readFileSync("package.json", "utf8")).dependencies),
    // Bundled CommonJS libraries need a `require`.
    banner: {
      js: 'import { createRequire as requireFrom } from "node:module";\nconst require = requireFrom(import.meta.url);',
    },
  }),
  build({ ...common, entryPoints: ["src/runner/main.ts"], outfile: "dist/runner.cjs", format: "cjs" }),
  build({ ...common, entryPoints: ["src/demo/scripted-agent.ts"], outfile: "dist/scripted-agent.js", format: "esm" }),
]);
chmodSync("dist/fleet.js", 0o755);
