import { messageOf } from "../errors.ts";

export interface Finding {
  check: string;
  status: "ok" | "failed" | "skipped";
  detail: string;
  /** Only for a failure. */
  fix?: string;
}

export const passed = (check: string, detail: string): Finding => ({ check, status: "ok", detail });
export const skipped = (check: string, detail: string): Finding => ({ check, status: "skipped", detail });
export const failed = (check: string, detail: string, fix: string): Finding => ({
  check,
  status: "failed",
  detail,
  fix,
});

/** fleet's errors give the cause, then its details indented, then the fix. */
export function failureOf(check: string, error: unknown): Finding {
  const lines = messageOf(error).split("\n");
  const at = lines.findLastIndex((line, index) => index === 0 || line.startsWith(" ")) + 1;
  const fix = lines.slice(at).join("\n") || "Correct that, then run: fleet doctor";
  return failed(check, lines.slice(0, at).join("\n"), fix);
}

/** Whatever goes wrong is that check's failure, and no other's. A text is the detail of a pass. */
export async function examine(
  check: string,
  look: () => string | Finding | Promise<string | Finding>,
): Promise<Finding> {
  try {
    const found = await look();
    return typeof found === "string" ? passed(check, found) : found;
  } catch (error) {
    return failureOf(check, error);
  }
}
