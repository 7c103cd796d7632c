export const EXIT = { failed: 1, usage: 2, needsUser: 3 } as const;

/** A failure that the user can act on: its message names the cause, then the next command. */
export class FleetError extends Error {
  constructor(
    message: string,
    readonly exitCode: number = EXIT.failed,
  ) {
    super(message);
  }
}

export function usageError(message: string): FleetError {
  return new FleetError(message, EXIT.usage);
}

/** Stored data in a format that this release does not know is refused untouched. */
export function requireFormat(what: string, found: string | number | undefined, known: number): void {
  if (String(found).trim() === String(known)) return;
  throw new FleetError(
    `${what} has format ${String(found).trim()}, and this fleet reads format ${known}\nNothing was changed. Upgrade fleet to open it.`,
  );
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
