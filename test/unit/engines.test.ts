import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { createServer as createTlsServer } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { namedEngine, usualEngines } from "../../src/runtime/addresses.ts";
import { connectEngine, findEngine, firstAnswering } from "../../src/runtime/engine.ts";
import { sshTrial } from "../../src/runtime/ssh.ts";
import { engine, scratch, writeFiles } from "../kit/repository.ts";

// No test here may search the usual places: they are this machine's own.

const idOf = (name) => createHash("sha256").update(name).digest("hex");

function homeWithContext(name, docker) {
  const HOME = scratch();
  writeFiles(`${HOME}/.docker`, {
    "config.json": JSON.stringify({ currentContext: name }),
    [`contexts/meta/${idOf(name)}/meta.json`]: JSON.stringify({ Endpoints: { docker } }),
  });
  return HOME;
}

async function listen(server, ...where) {
  await once(server.listen(...where), "listening");
  onTestFinished(() => void server.close());
  return server;
}

test("DOCKER_HOST comes first, then DOCKER_CONTEXT, then the current context", () => {
  const HOME = homeWithContext("colima", { Host: "unix:///context.sock" });
  const named = (env) => namedEngine({ HOME, ...env })?.address;
  expect(named({})).toBe("unix:///context.sock");
  expect(named({ DOCKER_HOST: "unix:///named.sock", DOCKER_CONTEXT: "colima" })).toBe("unix:///named.sock");
  expect(named({ DOCKER_HOST: "builder:2375" })).toBe("tcp://builder:2375");
  expect(named({ DOCKER_CONTEXT: "default" })).toBe("unix:///var/run/docker.sock");
  expect(named({ DOCKER_CONFIG: scratch() })).toBe(undefined);
  expect(() => named({ DOCKER_CONTEXT: "gone" })).toThrow('the Docker context "gone" does not exist');
  writeFiles(HOME, { ".docker/config.json": "{" });
  expect(() => named({})).toThrow("config.json is not as Docker writes it");
});

test("the usual places go by the system", () => {
  const paths = (...args) => usualEngines(...args).map(({ address }) => address.replace("unix://", ""));
  expect(paths({ HOME: "/h" }, "linux", 7)).toEqual([
    "/var/run/docker.sock",
    "/h/.docker/desktop/docker.sock",
    "/h/.colima/default/docker.sock",
    "/h/.config/colima/default/docker.sock",
    "/run/user/7/docker.sock",
    "/h/.docker/run/docker.sock",
    "/run/user/7/podman/podman.sock",
    "/run/podman/podman.sock",
    "/run/user/7/podman/podman-machine-default-api.sock",
    "/h/.local/share/containers/podman/machine/podman.sock",
    "/h/.local/share/containers/podman/machine/qemu/podman.sock",
  ]);
  expect(paths({ HOME: "/h", XDG_RUNTIME_DIR: "/x" }, "linux", 7)).toContain("/x/docker.sock");
  expect(paths({ HOME: "/h", COLIMA_HOME: "/c", TMPDIR: "/t/" }, "darwin", 7).slice(0, 5)).toEqual([
    "/var/run/docker.sock",
    "/h/.docker/run/docker.sock",
    "/c/default/docker.sock",
    "/h/.orbstack/run/docker.sock",
    "/t/podman/podman-machine-default-api.sock",
  ]);
});

test("a search says why each place failed, and takes the first that answers", async () => {
  const dir = scratch();
  writeFiles(dir, { stale: "" });
  await listen(createServer(), join(dir, "silent"));
  await listen(
    createServer((_, response) => response.end("hello")),
    join(dir, "other"),
  );
  const places = ["absent", "stale", "silent", "other"].map((source) => ({
    source,
    address: `unix://${dir}/${source}`,
  }));
  const { message } = await firstAnswering(places, 500).catch((error) => error);
  expect(message.replaceAll(`unix://${dir}`, "").split("\n").slice(1, -1)).toEqual([
    "  absent  /absent (no such socket)",
    expect.stringMatching(/^ {2}stale {3}\/stale \(/),
    "  silent  /silent (no answer within 0.5 s)",
    "  other   /other (what answers is no Docker engine)",
  ]);
  const real = { source: "real", address: engine };
  if (engine) expect(await firstAnswering([places[0], real, places[2]])).toEqual(real);
});

test("an engine that was named is never swapped for another", async () => {
  const Host = `unix://${scratch()}/gone.sock`;
  await expect(findEngine({ HOME: homeWithContext("work", { Host }) })).rejects.toThrow(
    `no Docker engine answers at ${Host}, which the Docker context "work" names (no such socket)`,
  );
});

test.skipIf(!engine)("a context's certificates are used, and its address alone leads back there", async () => {
  const dir = scratch();
  const subject = ["-subj", "/CN=engine", "-addext", "subjectAltName=IP:127.0.0.1"];
  const request = ["req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", "key", "-out", "cert", ...subject];
  execFileSync("openssl", request, { cwd: dir, stdio: "pipe" });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(dir, name)));
  const front = createTlsServer({ key, cert, ca: cert, requestCert: true }, (client) => {
    client.on("error", () => {});
    client.pipe(connect(engine.replace("unix://", ""))).pipe(client);
  });
  const Host = `tcp://127.0.0.1:${(await listen(front, 0, "127.0.0.1")).address().port}`;
  const HOME = homeWithContext("far", { Host });
  const certs = `${HOME}/.docker/contexts/tls/${idOf("far")}/docker`;
  writeFiles(certs, { "ca.pem": cert, "cert.pem": cert, "key.pem": key });

  expect(String(await (await connectEngine(await findEngine({ HOME }))).ping())).toBe("OK");
  const variables = { HOME, DOCKER_HOST: Host, DOCKER_TLS_VERIFY: "1" };
  await findEngine({ ...variables, DOCKER_CERT_PATH: certs });
  mkdirSync(join(dir, "none"));
  await expect(findEngine({ ...variables, DOCKER_CERT_PATH: join(dir, "none") })).rejects.toThrow("self-signed");
});

test("an ssh address can add neither an option nor a command", () => {
  expect(sshTrial("ssh://me@[::1]:2222/run/d.sock")).toBe(
    "ssh -l me -p 2222 ::1 docker --host unix:///run/d.sock version",
  );
  expect(sshTrial("ssh://host/a%20b;c")).toContain("'\\''unix:///a b;c'\\''");
  for (const address of ["ssh://-oProxyCommand=x", "ssh://-l@host", "ssh://a$(b)", "ssh://", "ssh://me:secret@host"])
    expect(() => sshTrial(address)).toThrow(/^(?!.*secret).* is no ssh address/);
});
