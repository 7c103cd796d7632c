import { Transform, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import type { Piped, Terminal } from "../runtime/exec.ts";
import { inert } from "../text.ts";

/** After ESC, these open a string for the terminal itself: its clipboard, title, links, images and files. */
const OPENS_STRING = "]P_^Xk";

/** Passes on what draws a screen, and drops the strings. */
export function screenOnly(): Transform {
  const decoder = new TextDecoder();
  let state: "text" | "escape" | "string" = "text";
  return new Transform({
    transform(chunk: Buffer, _, done) {
      let shown = "";
      for (const character of decoder.decode(chunk, { stream: true })) {
        if (character === "\x1b") state = "escape";
        else if (state === "string") state = "\x07\x18\x1a\x9c".includes(character) ? "text" : "string";
        else if (character >= "\x80" && character <= "\x9f") state = "text";
        else if (state === "text") shown += character;
        else if (OPENS_STRING.includes(character)) state = "string";
        else {
          // A terminal stays in an escape across a control character, so only a printable one may follow it.
          if (character !== "\\" && character >= " " && character < "\x7f") shown += `\x1b${character}`;
          state = "text";
        }
      }
      done(null, shown);
    },
  });
}

/** Leaves the modes that a program which died may have left on: mouse, paste, keyboard, cursor and colours. */
const RESET = "\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l\x1b[<u\x1b[?1047l\x1b[?25h\x1b[0m";

/** Joins the user's terminal to the container's until the program there ends. */
export async function attach({ stream, resize }: Terminal): Promise<void> {
  const { stdin, stdout } = process;
  const follow = () => resize(stdout.columns, stdout.rows);
  stdout.on("resize", follow);
  follow();
  stdin.setRawMode(true).pipe(stream);
  const screen = stream.on("error", () => screen.end()).pipe(screenOnly());
  screen.pipe(stdout, { end: false });
  await finished(screen);
  stdout.off("resize", follow).write(RESET);
  stdin.unpipe(stream).setRawMode(false).pause();
  stream.destroy();
}

/** A terminal gets inert text. A file or a pipe gets the very bytes, so that an archive survives. */
function outletTo(target: NodeJS.WriteStream): Writable {
  const decoder = new TextDecoder();
  return new Writable({
    write(chunk: Buffer, _, done) {
      target.write(target.isTTY ? inert(decoder.decode(chunk, { stream: true })) : chunk);
      done();
    },
  });
}

/** Joins this command's input and output to a program that has no terminal. False if the reader left before its end. */
export async function relay({ stream, split }: Piped): Promise<boolean> {
  const { stdin, stdout, stderr } = process;
  let heard = true;
  stdout.once("error", () => {
    heard = false;
    stream.destroy();
  });
  split(outletTo(stdout), outletTo(stderr));
  // The keyboard is left to whatever reads the output, such as a pager.
  if (stdin.isTTY) stream.end();
  else stdin.pipe(stream);
  await finished(stream, { writable: false }).catch(() => {});
  stdin.unpipe(stream).destroy();
  stream.destroy();
  return heard;
}
