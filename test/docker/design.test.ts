import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { docker } from "../kit/docker.ts";
import { KEYS, mockModel } from "../kit/mock-model.ts";
import { engine, repository } from "../kit/repository.ts";
import { openTerminal } from "../kit/terminal.ts";

const BUILD_TIME = 400_000;
const DRAFT = ".fleet/projects/shop.draft.md";
const ENVIRONMENT = JSON.stringify({ setup: "true", checks: ["sh check.sh"] });

/** It reads the repository and the draft, asks, and writes the answer into the draft. */
function designer(call) {
  if (call.body.text?.format) return { json: { title: "A brief" } };
  const [seen, written] = call.toolOutputs;
  const drink = /we sell (\w+)/.exec(call.text.split("What do you sell")[1] ?? "")?.[1];
  if (seen === undefined)
    return {
      shell: "cd /work/repo; echo \"<$(cat README.md) and $(grep -c 'Sell ' ../context/brief.md)>\"; env | grep _KEY=",
    };
  if (!drink) return { text: `I read ${/<(.*?)>/.exec(seen)?.[1]}. What do you sell?` };
  const [, brief, environment] = /draft is the file `(.*?)`.*also write `(.*?)`/s.exec(call.text);
  const write = `echo 'Sell ${drink}.' >> ${brief}; echo '${ENVIRONMENT}' > ${environment}`;
  return written === undefined ? { shell: write } : { text: "It is in the draft." };
}

async function converse(terminal, agent, drafted, drink) {
  terminal.fleet(`design --agent ${agent}`);
  await terminal.shows(new RegExp(`I read hello and ${drafted}\\. What do you sell\\?`), BUILD_TIME / 2);
  await type(terminal, `we sell ${drink}`);
  await terminal.shows(/It is in the draft/);
}

/** A CLI takes an Enter that comes right behind the text for part of a paste. */
async function type(terminal, text) {
  terminal.press("-l", text);
  await terminal.shows(text);
  await sleep(500);
  terminal.press("Enter");
}

describe.skipIf(!engine)("fleet design, in a real terminal", () => {
  test("a conversation that is killed keeps its draft, and the other CLI finishes it", {
    timeout: BUILD_TIME,
  }, async () => {
    const model = await mockModel(designer);
    const repo = repository({ docker: true, env: model.env });
    await repo.ok("new", "shop");
    const template = repo.read(".fleet/projects/shop.md");
    const running = () => docker(repo, "ps", "--all", "--quiet", "--filter", "label=fleet.role=designer");
    expect(await repo.fleet("design")).toMatchObject({ code: 2, stderr: expect.stringContaining("no terminal") });

    const terminal = openTerminal(repo);
    await converse(terminal, "claude", 0, "tea");
    await expect.poll(() => existsSync(join(repo.dir, DRAFT)) && repo.read(DRAFT)).toContain("Sell tea.");
    const [{ Mounts, HostConfig }] = JSON.parse(docker(repo, "inspect", running()));
    expect([Mounts, HostConfig.NetworkMode]).toEqual([[], "none"]);
    terminal.tmux("respawn-pane", "-k", "sh");
    await expect.poll(running).toBe("");
    expect(repo.read(".fleet/projects/shop.md")).toBe(template);

    repo.write({ ".fleet/projects/shop.md": `${template}Written by hand.\n` });
    await converse(terminal, "codex", 1, "cake");
    await type(terminal, "/exit");
    await terminal.shows(
      /Sell tea\.\n.*Sell cake\..*not in it:\n {2}- Written by hand\..*Use this as \.fleet\/projects\/shop\.md\?/s,
    );
    terminal.press("y");
    await terminal.shows(/check: sh check\.sh.*Build and check the project in this\?/s);
    terminal.press("y");
    await terminal.shows(/fleet start\nexit=0/);

    expect(repo.read(".fleet/projects/shop.md")).toMatch(
      /^---\nbase: "main"\n---\n# shop.*Sell tea\.\nSell cake\.\n$/s,
    );
    expect(repo.read(".fleet/config.yaml")).toMatch(/# A change merges only if.*checks:\n {2}- sh check\.sh/s);
    expect([existsSync(join(repo.dir, DRAFT)), running(), await repo.inbox()]).toEqual([false, "", []]);
    expect(readFileSync(/kept as (\S+)/.exec(terminal.screen())[1], "utf8")).toContain("Written by hand.");
    expect((await repo.status()).spend.usd).toBeGreaterThan(0);
    const inside = model.calls.flatMap((call) => call.toolOutputs).join();
    expect(inside).toContain("_KEY=fleet-dummy-key");
    for (const key of Object.values(KEYS)) expect(inside).not.toContain(key);
  });
});
