import { PassThrough } from "node:stream";
import type { Place } from "../config/place.ts";
import { KEEPER } from "../link/protocol.ts";
import { connectEngine, tolerate } from "./engine.ts";
import { ensureImage } from "./image.ts";
import type { Runtime } from "./runtime.ts";
import { wireOf } from "./wire.ts";

/** As the first process, a shell reaps orphans, and nothing in the container can kill it. */
const KEEP_ALIVE = ["sh", "-c", 'trap "exit 0" TERM; while :; do sleep 86400 & wait; done', KEEPER];

/** The link moves to descriptors 3 and 4, and the runner's own output goes to `docker logs`. */
const START_RUNNER = [
  ...["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/proc/1/fd/1 2>&1', "sh"],
  ...["/opt/fleet/bin/node", "/opt/fleet/runner.cjs", "--sealed"],
];

export async function openDocker(place: Place, address: string, owner: string): Promise<Runtime> {
  const docker = await connectEngine(address);
  const nameOf = (agent: string) => `fleet-${owner}-${agent}`;
  const containerOf = (agent: string) => docker.getContainer(nameOf(agent));
  let image = "";

  return {
    async prepare(needs, progress) {
      image = await ensureImage(docker, place, needs, progress);
      return image;
    },

    async list() {
      const containers = await docker.listContainers({ all: true, filters: { label: [`fleet.repository=${owner}`] } });
      return containers.flatMap(({ Labels }) => Labels["fleet.agent"] ?? []);
    },

    async create(agent, role) {
      await docker.createContainer({
        name: nameOf(agent),
        Image: image,
        Entrypoint: KEEP_ALIVE,
        Healthcheck: { Test: ["NONE"] },
        Labels: { "fleet.repository": owner, "fleet.agent": agent, "fleet.role": role },
        HostConfig: { NetworkMode: "none", CapDrop: ["ALL"], SecurityOpt: ["no-new-privileges"], PidsLimit: 4096 },
      });
    },

    async connect(agent) {
      const container = containerOf(agent);
      const state = (await tolerate(container.inspect(), 404))?.State;
      if (!state || state.Status === "removing") return undefined;
      if (state.Paused) await container.unpause();
      if (!state.Running) await tolerate(container.start(), 304);
      const exec = await container.exec({ Cmd: START_RUNNER, AttachStdin: true, AttachStdout: true });
      const raw = await exec.start({ hijack: true, stdin: true });
      const stdout = new PassThrough();
      docker.modem.demuxStream(raw, stdout, new PassThrough().resume());
      return wireOf(stdout, raw);
    },

    async remove(agent) {
      const container = containerOf(agent);
      const removed = await tolerate(
        container.remove({ force: true, v: true }).then(() => true),
        404,
        409,
      );
      // 409: someone else is already removing it.
      if (!removed) await tolerate(container.wait({ condition: "removed" }), 404);
    },

    rescue: (agent) => `docker cp ${nameOf(agent)}:/work/repo ${agent}-work && docker rm -f ${nameOf(agent)}`,
  };
}
