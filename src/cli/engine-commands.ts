import type { Argv } from "yargs";
import type { ProjectOption } from "./context.ts";

export function engineCommands(cli: Argv<ProjectOption>): Argv<ProjectOption> {
  return cli;
}
