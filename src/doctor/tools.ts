import manifest from "../../package.json" with { type: "json" };
import { git, userRepo } from "../git/run.ts";
import { examine, type Finding, failed, passed } from "./finding.ts";

const LEAST_NODE = manifest.engines.node.replace(">=", "");
const LEAST_GIT = "2.38";

const atLeast = (version: string, least: string) => version.localeCompare(least, "en", { numeric: true }) >= 0;

export function checkNode(version: string): Finding {
  if (atLeast(version, LEAST_NODE)) return passed("node", version);
  const fix = `Install Node ${LEAST_NODE} or later, then check it with: node --version`;
  return failed("node", `${version} is too old`, fix);
}

export const checkGit = () =>
  examine("git", async () => {
    const version = (await git(userRepo(process.cwd()), ["--version"])).replace(/^\D+/, "");
    if (atLeast(version, LEAST_GIT)) return version;
    const fix = `Install git ${LEAST_GIT} or later, then check it with: git --version`;
    return failed("git", `${version} is too old`, fix);
  });
