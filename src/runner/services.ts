import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 120_000;

async function answers(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

/** A side container is ready when its port takes a connection. */
export async function awaitServices(services: Record<string, number>): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  for (const [name, port] of Object.entries(services)) {
    while (!(await answers(port))) {
      if (Date.now() > deadline)
        throw new Error(`the service ${name} did not answer on port ${port} within two minutes`);
      await sleep(50);
    }
  }
}
