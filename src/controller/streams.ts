import { Refusal, refuseUnless } from "../board/board.ts";
import { lockOf, subjectOf } from "../board/claims.ts";
import { createEgressProxy, forwardPort } from "../gateway/egress.ts";
import { createGateway } from "../gateway/models.ts";
import { acceptPack, sendPack } from "../git/packs.ts";
import { resolve } from "../git/read.ts";
import { GitError } from "../git/run.ts";
import type { Caller } from "../ledger/ledger.ts";
import { asConnection } from "../link/bytes.ts";
import type { Member } from "../roles/team.ts";
import type { Fleet } from "./fleet.ts";
import { providersOf } from "./jobs.ts";
import type { Services } from "./link-server.ts";

/** An agent's ways to the upstream, the models and the network. All of them need a claim. */
export function streamsFor(fleet: Fleet, member: Member): Services["streams"] {
  const { store, ledger, allowance, network } = fleet;
  const held = () => lockOf(store.board, member.name);

  function admit(): Caller | string {
    const lock = held();
    if (typeof lock?.subject !== "number") return "this agent holds no task";
    const { name: project } = subjectOf(store.board, lock.subject).project;
    const caller = { claim: lock.claim, project, task: lock.subject, agent: member.name, role: member.role };
    return allowance.refusal(caller) ?? caller;
  }
  const answered = allowance.answered.bind(allowance);
  const servers = {
    models: createGateway({ providers: providersOf(fleet, member), ledger, admit, answered }),
    proxy: createEgressProxy(network),
  };

  return {
    async fetch({ want, have }, stream, accept) {
      refuseUnless(held(), "this agent holds no claim");
      accept();
      await sendPack(store.upstream, want, have, stream.resume());
      stream.end();
    },

    async push({ claim, commit }, stream, accept) {
      refuseUnless(
        held()?.claim === claim && member.role === "developer",
        "only a developer may push, and only for its own claim",
      );
      await acceptPack(store.upstream, stream).catch((error) => {
        const hostTrouble =
          !(error instanceof GitError) || /unable to (write|create)|no space|quota/i.test(error.detail);
        throw hostTrouble ? error : new Refusal(`the push was refused: ${error.detail}`);
      });
      refuseUnless(
        (await resolve(store.upstream, `${commit}^{commit}`)) === commit,
        "the push did not hold its commit",
      );
      refuseUnless(await store.push(claim, commit), "that claim is no longer held");
      accept();
      stream.end().resume();
    },

    async pipe({ to }, stream, accept) {
      refuseUnless(held(), "this agent holds no claim");
      accept();
      if (typeof to === "number") forwardPort(network, to, stream);
      else servers[to].emit("connection", asConnection(stream));
    },
  };
}
