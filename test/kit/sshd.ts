import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { run, scratch, writeFiles } from "./repository.ts";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/**
 * A real sshd on loopback with keys of its own, which an `ssh` on the returned PATH knows as "builder". OpenSSH finds
 * `~/.ssh` whatever HOME says, so that `ssh` is a wrapper which names a configuration.
 */
export async function startSshd() {
  const [dir, port, { PATH }] = [scratch(), await freePort(), process.env];
  for (const name of ["host", "user"])
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", join(dir, name)]);
  const ssh = execFileSync("sh", ["-c", "command -v ssh"], { encoding: "utf8" }).trim();
  writeFiles(dir, {
    sshd_config: `ListenAddress 127.0.0.1:${port}
HostKey ${dir}/host
AuthorizedKeysFile ${dir}/user.pub
AuthenticationMethods publickey
StrictModes no
PermitUserRC no
PidFile none
SetEnv HOME=${dir} "PATH=${PATH}" DOCKER_HOST=unix://${dir}/no-engine.sock
`,
    ssh_config: `Host builder
  HostName 127.0.0.1
  Port ${port}
Host *
  IdentityFile ${dir}/user
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile ${dir}/known_hosts
  GlobalKnownHostsFile /dev/null
`,
    "bin/ssh": `#!/bin/sh\nexec '${ssh}' -F '${dir}/ssh_config' "$@"\n`,
  });
  chmodSync(join(dir, "bin/ssh"), 0o755);
  const sshd = run("/usr/sbin/sshd", ["-D", "-e", "-f", join(dir, "sshd_config")], { env: {} });
  onTestFinished(() => void sshd.child.kill());
  await expect.poll(() => sshd.seen.stderr, { timeout: 10_000 }).toContain("Server listening");
  return {
    dir,
    PATH: `${dir}/bin:${PATH}`,
    login: `${userInfo().username}@127.0.0.1:${port}`,
    logins: () => sshd.seen.stderr.match(/Accepted publickey/g)?.length ?? 0,
    trust: (key = "host") =>
      writeFiles(dir, { known_hosts: `[127.0.0.1]:${port} ${readFileSync(join(dir, `${key}.pub`), "utf8")}` }),
  };
}
