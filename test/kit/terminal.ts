import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { CHECKOUT } from "./repository.ts";

/** A shell in a real terminal, in the repository. */
export function openTerminal(repo, columns = 120, rows = 50, socket = "tmux") {
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-S", join(repo.home, socket), ...args], {
      env: repo.env,
      cwd: repo.dir,
      encoding: "utf8",
    });
  tmux("new-session", "-d", "-x", String(columns), "-y", String(rows), "sh");
  onTestFinished(() => tmux("kill-server"));
  const screen = () => tmux("capture-pane", "-p", "-J").replace(/ +$/gm, "");
  return {
    tmux,
    screen,
    press: (...keys) => tmux("send-keys", ...keys),
    fleet: (line) =>
      tmux("send-keys", `clear; '${process.execPath}' '${CHECKOUT}/dist/fleet.js' ${line}; echo exit=$?`, "Enter"),
    shows: (pattern, timeout = 60_000) => expect.poll(screen, { timeout }).toMatch(pattern),
  };
}
