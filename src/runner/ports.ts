import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { splice } from "../link/bytes.ts";
import type { AboutOf } from "../link/protocol.ts";
import type { Link } from "./link.ts";

type Target = AboutOf<"pipe">["to"];

/** Loopback ports whose connections go over the link: the container's only ways out. */
export class Ports {
  private readonly opened = new Map<Target, Promise<string>>();

  constructor(private readonly link: Link) {}

  /** The address that leads to a target. A forwarded port keeps its number. */
  address(to: Target): Promise<string> {
    const address = this.opened.get(to) ?? this.listen(to);
    this.opened.set(to, address);
    return address;
  }

  private async listen(to: Target): Promise<string> {
    const server = createServer({ noDelay: true }, (socket) => splice(socket, this.link.open("pipe", { to })));
    await once(server.listen(typeof to === "number" ? to : 0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }
}
