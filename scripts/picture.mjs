// Runs the demo in tmux, and draws a moment of its monitor as docs/monitor.svg.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const [COLUMNS, ROWS, CELL, LINE, MARGIN] = [124, 31, 8.4, 17, 14];
const [GROUND, INK] = ["#14171c", "#d5d9e0"];
const COLOURS = { 31: "#f07178", 32: "#8fd37a", 33: "#f0c674", 36: "#66c7e0", "38;5;244": "#7d8590", 39: INK };

const path = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));
const HOME = mkdtempSync(join(tmpdir(), "fleet-picture-"));
const env = { PATH: process.env.PATH, HOME, TMPDIR: HOME, DOCKER_HOST: `unix://${HOME}/no-engine.sock` };
const tmux = (...args) => execFileSync("tmux", ["-u", "-S", join(HOME, "tmux"), ...args], { env, encoding: "utf8" });

async function shows(pattern) {
  for (const deadline = Date.now() + 90_000; Date.now() < deadline; await sleep(50)) {
    if (pattern.test(tmux("capture-pane", "-p"))) return;
  }
  throw new Error(`the demo never showed ${pattern}`);
}

/** Each character with its place and style. A style carries on from one line to the next. */
function* cellsOf(screen) {
  let style = { colour: INK };
  for (const [y, line] of screen.split("\n").entries()) {
    let x = 0;
    for (const part of line.split("\x1b")) {
      const [, codes = "", text] = /^(?:\[([\d;]*)m)?(.*)$/s.exec(part);
      for (const code of codes.match(/38;5;\d+|\d+/g) ?? []) {
        const change = { 1: { bold: true }, 7: { inverse: true }, 22: { bold: false }, 27: { inverse: false } }[code];
        style = code === "0" ? { colour: INK } : { ...style, ...change, colour: COLOURS[code] ?? style.colour };
      }
      for (const character of text) yield { x: x++, y, character, ...style };
    }
  }
}

/** Frames are drawn as lines, since fonts leave gaps between those characters. In half cells, from the top left. */
const STROKES = {
  "─": [0, 1, 2, 1],
  "━": [0, 1, 2, 1],
  "│": [1, 0, 1, 2],
  "╭": [1, 2, 1, 1, 2, 1],
  "╮": [0, 1, 1, 1, 1, 2],
  "╰": [1, 0, 1, 1, 2, 1],
  "╯": [0, 1, 1, 1, 1, 0],
};

/** Each word is given its place, so that the columns hold whatever the font. */
function wordsOf(cells) {
  const marked = cells.map(([x, text], at) =>
    x - (cells[at - 1]?.[0] ?? -99) < 1.5 * CELL ? text : `</tspan><tspan x="${x}">${text}`,
  );
  return `${marked.join("").replace("</tspan>", "")}</tspan>`;
}

function svgOf(screen) {
  const round = (n) => Number(n.toFixed(1));
  const [grounds, paths, texts] = [new Map(), new Map(), new Map()];
  const add = (map, key, value) => map.set(key, [...(map.get(key) ?? []), value]);
  for (const { x, y, character, colour, bold, inverse } of cellsOf(screen)) {
    const [left, top] = [round(MARGIN + x * CELL), MARGIN + y * LINE];
    const points = STROKES[character]?.map((half, at) =>
      round(at % 2 ? top + (half * LINE) / 2 : left + (half * CELL) / 2),
    );
    if (inverse) add(grounds, `fill="${colour}"`, `M${left} ${top}h${CELL + 0.1}v${LINE}H${left}z`);
    if (points)
      add(paths, `fill="none" stroke="${colour}" stroke-width="${character === "━" ? 5 : 1}"`, `M${points.join(" ")}`);
    else if (character !== " ")
      add(texts, `y="${top + 13}" fill="${inverse ? GROUND : colour}"${bold ? ' font-weight="bold"' : ""}`, [
        left,
        character.replace(/[<&]/, (sign) => `&#${sign.charCodeAt(0)};`),
      ]);
  }
  const [width, height] = [round(COLUMNS * CELL + 2 * MARGIN), ROWS * LINE + 2 * MARGIN];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14">`,
    "<title>fleet monitor, during the demo</title>",
    `<rect width="${width}" height="${height}" rx="8" fill="${GROUND}"/>`,
    ...[...grounds, ...paths].map(([style, parts]) => `<path ${style} d="${parts.join("")}"/>`),
    ...[...texts].map(([style, cells]) => `<text ${style}>${wordsOf(cells)}</text>`),
    "</svg>\n",
  ].join("\n");
}

tmux("new-session", "-d", "-x", String(COLUMNS), "-y", String(ROWS), "sh");
try {
  tmux("send-keys", `'${process.execPath}' '${path("dist/fleet.js")}' demo; echo exit=$?`, "Enter");
  await shows(/return 3: the reviewer/);
  tmux("send-keys", "Down", "Up", "Right");
  await shows(/developer-1.*Write \w+\.mjs.*\n.*developer-2.*Write \w+\.mjs/);
  writeFileSync(path("docs/monitor.svg"), svgOf(tmux("capture-pane", "-p", "-e", "-N")));
  tmux("send-keys", "q");
  await shows(/exit=\d/);
} finally {
  tmux("kill-server");
  rmSync(HOME, { recursive: true, force: true });
}
