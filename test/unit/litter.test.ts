import { expect, test } from "vitest";
import { sortLitter } from "../../src/runtime/litter.ts";

const [OLD, NEW] = ["a".repeat(16), "b".repeat(16)];
const image = (Id, ...RepoTags) => ({ Id, RepoTags, Created: 0 });
const container = (Id, State, Labels, ImageID = "") => ({ Id, Names: [`/${Id}`], State, Labels, ImageID, Created: 0 });
const agent = (name, state, owner = "me") => container(name, state, { "fleet.repository": owner, "fleet.agent": name });

const IMAGES = [
  image("old", `fleet-agent:${OLD}`, `fleet-repo-me:${OLD}`),
  image("stage", `fleet-repo-me:${OLD}-1`),
  image("base", `fleet-base:${OLD}`, `fleet-repo-me:${OLD}-2`, `fleet-repo-me:${NEW}-2`),
  image("new", `fleet-agent:${NEW}`, `fleet-repo-me:${NEW}`, "fleet-repo-me:current"),
  image("theirs", `fleet-agent:${"c".repeat(16)}`, "fleet-repo-you:current"),
  image("nobody's"),
];

const sorted = (survey) =>
  sortLitter({
    ...{ owners: ["me"], containers: [], images: [], fleet: "none", claimants: [], unfinished: [], now: 0 },
    ...survey,
  });
const removed = (survey) => sorted(survey).flatMap(({ id, kept }) => (kept ? [] : id));

test("invariant 10: clean takes only stopped containers that can hold no work", () => {
  const containers = [
    ...["idle", "claiming", "journal"].map((name) => agent(name, "exited")),
    agent("running", "running"),
    agent("paused", "paused"),
    agent("theirs", "exited", "you"),
    container("design", "created", { "fleet.repository": "me" }),
    container("stranger", "exited", null),
  ];
  const survey = { containers, claimants: ["claiming"], unfinished: ["journal"] };
  expect(removed(survey)).toEqual(["idle"]);
  expect(removed({ ...survey, now: 3_600_000 })).toEqual(["design", "idle"]);
  for (const fleet of ["up", "busy"]) expect(removed({ ...survey, fleet })).toEqual([]);
});

test("an old image goes with its stages, but not with a base that the current one has too", () => {
  expect(sorted({ images: IMAGES }).map(({ id, kept, tags }) => [id, Boolean(kept), tags])).toEqual([
    ["old", false, [`fleet-agent:${OLD}`, `fleet-repo-me:${OLD}`]],
    ["stage", false, [`fleet-repo-me:${OLD}-1`]],
    ["base", true, [`fleet-repo-me:${OLD}-2`]],
    ["new", true, []],
  ]);
});

test("an image stays while the config, a container, a build or someone else needs it", () => {
  expect(removed({ images: IMAGES, wanted: OLD })).toEqual([]);
  expect(removed({ images: IMAGES, containers: [container("any", "exited", {}, "old")] })).toEqual([]);
  expect(removed({ images: IMAGES, fleet: "busy" })).toEqual([]);
  const steps = [
    { ...image("step", "<none>:<none>"), ParentId: "old" },
    { ...image("derived", "mine:1"), ParentId: "step" },
  ];
  expect(removed({ images: [...IMAGES, ...steps] })).toEqual(["stage"]);
  const [shared] = sorted({ images: [image("old", ...IMAGES[0].RepoTags, `fleet-repo-you:${OLD}`)] });
  expect(shared).toMatchObject({ kept: "another repository uses it", tags: [`fleet-repo-me:${OLD}`] });
  const [named] = sorted({ images: [image("old", ...IMAGES[0].RepoTags, "mine:1")] });
  expect(named).toMatchObject({ kept: "it is also tagged mine:1", tags: IMAGES[0].RepoTags });
});
