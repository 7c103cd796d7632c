import { createState } from "../config/place.ts";
import { ask } from "../controller/socket.ts";
import { usageError } from "../errors.ts";
import { monitor } from "../monitor/monitor.ts";
import { loadContext, type ProjectOption } from "./context.ts";
import { coloured, hasScreen, say } from "./output.ts";

export async function watchFleet(options: ProjectOption): Promise<void> {
  const { place, project } = await loadContext(options);
  if (!hasScreen)
    throw usageError("the monitor needs a terminal\nWithout one, run: fleet status, fleet logs -f or fleet wait");
  createState(place);
  await monitor(place, project, coloured);
  if (await ask(place, "agents", {}, undefined, AbortSignal.timeout(1_000)).catch(() => true))
    say("The fleet is still running. To stop it, run: fleet stop");
}
