import { PassThrough } from "node:stream";
import blessed from "blessed";
import { widthOf } from "../views/format.ts";
import { cellsOf, type Line, type Tone } from "./cells.ts";
import type { Size } from "./render.ts";

// The terminal. Text goes straight into blessed's cells, where it has no tags or escape sequences to parse.

const [BOLD, INVERSE, DEFAULT] = [1, 8, 0x1ff];
const TONES: Record<Tone, [flags: number, colour: number]> = {
  plain: [0, DEFAULT],
  dim: [0, 244],
  bold: [BOLD, DEFAULT],
  good: [0, 2],
  bad: [0, 1],
  warn: [0, 3],
  accent: [0, 6],
  focus: [BOLD, 6],
  selected: [INVERSE, 6],
  alert: [BOLD | INVERSE, 3],
};

/** What blessed has, and its types leave out. `line` is what the row was last filled from. */
type Cells = [attribute: number, text: string][] & { dirty?: boolean; line?: string };
type Internals = { unicode: { charWidth(text: string): number } };

const [PASTE_ON, PASTE_OFF, PASTE_START, PASTE_END] = ["\x1b[?2004h", "\x1b[?2004l", "\x1b[200~", "\x1b[201~"];

export interface Input {
  key(name: string): void;
  paste(text: string): void;
  resize(): void;
}

export interface Screen {
  size(): Size;
  draw(lines: Line[]): void;
  close(): void;
}

/** blessed knows nothing of pastes, and would press each character. So they are taken out before it reads. */
function withoutPastes(onPaste: (text: string) => void): PassThrough {
  const keys = new PassThrough();
  let pasted: string | undefined;
  process.stdin.setRawMode(true).setEncoding("utf8");
  process.stdin.on("data", (chunk: string) => {
    for (let rest = chunk; rest; ) {
      const [before = "", ...after] = ((pasted ?? "") + rest).split(pasted === undefined ? PASTE_START : PASTE_END);
      rest = after.join(pasted === undefined ? PASTE_START : PASTE_END);
      if (pasted === undefined) keys.write(before);
      else if (after.length > 0) onPaste(before);
      pasted = pasted === undefined ? (after.length > 0 ? "" : undefined) : after.length > 0 ? undefined : before;
    }
  });
  return keys;
}

export function openScreen(colours: boolean, input: Input): Screen {
  // Its own table takes an emoji for one cell.
  (blessed as unknown as Internals).unicode.charWidth = (text) => (text <= "~" ? 1 : widthOf(text));
  const screen = blessed.screen({
    input: withoutPastes(input.paste),
    // It misreads the descriptions of tmux and of newer terminals, all of which understand this one.
    terminal: "xterm-256color",
    forceUnicode: true,
    fullUnicode: true,
  } as blessed.Widgets.IScreenOptions);
  // With a line-drawing character set, some terminals show letters.
  Object.assign((screen as unknown as { tput: object }).tput, { brokenACS: true });
  process.stdout.write(PASTE_ON);
  process.once("exit", () => process.stdout.write(PASTE_OFF));
  screen.on("resize", input.resize);
  screen.on(
    "keypress",
    (character: string | undefined, { name, full, ctrl, meta }: blessed.Widgets.Events.IKeyEventArg) => {
      // Enter comes twice, under two names.
      if (name === "return") return;
      if (full === "C-l") {
        screen.realloc();
        return input.resize();
      }
      // Esc and a key that come together read as one with Alt.
      if (meta && name?.length === 1) input.key("escape");
      input.key(
        meta && name?.length === 1
          ? name
          : character && character >= " " && character !== "\x7f" && !ctrl && !meta
            ? character
            : name === "escape"
              ? name
              : full,
      );
    },
  );
  const attributeOf = (tone: Tone = "plain") =>
    (TONES[tone][0] << 18) | ((colours ? TONES[tone][1] : DEFAULT) << 9) | DEFAULT;

  return {
    size: () => ({ width: screen.cols, height: screen.rows }),
    draw(lines) {
      const rows = (screen as unknown as { lines: Cells[] }).lines;
      for (const [y, row] of rows.entries()) {
        const line = JSON.stringify(lines[y]);
        if (row.line === line) continue;
        row.line = line;
        let x = 0;
        const put = (attribute: number, text: string) => {
          const cell = row[x++];
          if (!cell || (cell[0] === attribute && cell[1] === text)) return;
          [cell[0], cell[1], row.dirty] = [attribute, text, true];
        };
        for (const [text, tone] of lines[y] ?? []) for (const cell of cellsOf(text)) put(attributeOf(tone), cell);
        while (x < row.length) put(attributeOf(), " ");
      }
      screen.draw(0, rows.length - 1);
    },
    close() {
      screen.destroy();
      process.stdout.write(PASTE_OFF);
      process.stdin.removeAllListeners("data").setRawMode(false).pause();
    },
  };
}
