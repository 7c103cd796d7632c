import { nextWait } from "./backoff.ts";
import { doJob, handIn, type Runner } from "./job.ts";
import { Journal } from "./journal.ts";
import { Link } from "./link.ts";
import { Log } from "./log.ts";
import { Ports } from "./ports.ts";
import { endLeftovers } from "./processes.ts";
import { Workspace } from "./workspace.ts";

/** The workspace and the journal stay as they are, for the next runner to hand in. */
function leave(): never {
  endLeftovers();
  process.exit(1);
}

async function main(root: string): Promise<never> {
  endLeftovers();
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, leave);
  const link = new Link(leave);
  const log = new Log(link);
  const runner: Runner = {
    root,
    link,
    log,
    ports: new Ports(link),
    journal: new Journal(root),
    workspace: new Workspace(root, link),
  };

  const unfinished = runner.journal.read();
  if (unfinished) await handIn(runner, unfinished);

  for (let waitMs = 0; ; ) {
    const reply = await link.call("claim", { waitMs });
    if ("job" in reply) {
      await doJob(runner, reply.job);
      waitMs = 0;
    } else {
      waitMs = nextWait(waitMs);
      log.say(`IDLE: ${reply.idle} (next look in ${waitMs / 1000} s)`);
    }
  }
}

main(process.cwd()).catch((error) => {
  console.error(error);
  leave();
});
