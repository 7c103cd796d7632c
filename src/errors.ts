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

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
