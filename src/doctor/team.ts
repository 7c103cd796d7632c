import { type Cli, CREDENTIAL_VARIABLES, PROVIDER_OF, type Providers, readProviders } from "../config/providers.ts";
import type { Role } from "../roles/catalogue.ts";
import {
  clisOf,
  enginesOf,
  requireEngines,
  requireValidPass,
  type Staff,
  staffOf,
  usualCounts,
} from "../roles/team.ts";
import type { Setup } from "./files.ts";
import { examine, type Finding, failureOf, passed, skipped } from "./finding.ts";

export const teamOf = ({ roles }: Pick<Setup, "roles">) => [...roles.values()].filter(({ count }) => count > 0);
export const runsCli = ({ run, takes }: Role) => !run && takes !== "verify";

/** Each provider is read alone, so that one bad key does not hide the other. */
function readEachProvider(env: NodeJS.ProcessEnv): { providers: Providers; faults: Finding[] } {
  const [providers, faults]: [Providers, Finding[]] = [{}, []];
  for (const name of Object.keys(CREDENTIAL_VARIABLES)) {
    const others = Object.entries(CREDENTIAL_VARIABLES).flatMap(([other, names]) => (other === name ? [] : names));
    try {
      Object.assign(providers, readProviders({ ...env, ...Object.fromEntries(others.map((each) => [each, ""])) }));
    } catch (error) {
      faults.push(failureOf("credentials", error));
    }
  }
  return { providers, faults };
}

function describeKeys(staff: Staff, role: Role): string {
  const variables = requireEngines(staff, role, "fleet doctor").flatMap(({ cli }) =>
    cli.name === "command" ? [] : (staff.providers[PROVIDER_OF[cli.name]]?.variable ?? []),
  );
  return variables.join(" and ");
}

/** One finding for each key in use, and for each that is missing. */
async function checkKeys(staff: Staff): Promise<Finding[]> {
  const groups = new Map<string, { finding: Finding; roles: string[] }>();
  for (const role of teamOf(staff).filter(runsCli)) {
    const finding = await examine("credentials", () => describeKeys(staff, role));
    groups.set(finding.detail, { finding, roles: [...(groups.get(finding.detail)?.roles ?? []), role.id] });
  }
  if (groups.size === 0) return [passed("credentials", "no role in the team needs a key")];
  return [...groups.values()].map(({ finding, roles }) =>
    finding.status === "ok" ? { ...finding, detail: `${finding.detail}, for ${roles.join(", ")}` } : finding,
  );
}

/** Also gives the CLIs that the team's image would have. */
export async function checkTeam(setup: Setup, env: NodeJS.ProcessEnv): Promise<{ findings: Finding[]; clis: Cli[] }> {
  const { providers, faults } = readEachProvider(env);
  const staff = staffOf(setup.config, setup.roles, providers);
  const keys = (await checkKeys(staff)).map((finding) =>
    setup.guessed && finding.status === "failed"
      ? skipped("credentials", `the team cannot be read. For the default one, ${finding.detail}`)
      : finding,
  );
  const clis = clisOf(teamOf(setup).map((role) => ({ engines: enginesOf(staff, role) })));
  if (setup.guessed || keys.some(({ status }) => status === "failed")) {
    const lacking = setup.guessed ? "the config and the roles" : "its credentials";
    return { findings: [...faults, ...keys, skipped("team", `it needs ${lacking}`)], clis };
  }
  const counts = usualCounts(staff.roles);
  const team = await examine("team", () => {
    requireValidPass(staff, counts);
    return [...counts].map(([role, count]) => `${count} ${role}`).join(", ");
  });
  return { findings: [...faults, ...keys, team], clis };
}
