// What the tables of commands share.

export const json = { type: "boolean", describe: "Print JSON" } as const;
export const anyId = { type: "string", describe: "A task's id" } as const;
export const id = { ...anyId, demandOption: true } as const;
export const ids = { ...id, array: true } as const;

/** A command that gives a number gives the exit code. */
export async function exitWith(command: Promise<unknown>): Promise<void> {
  const code = await command;
  if (typeof code === "number") process.exitCode = code;
}
