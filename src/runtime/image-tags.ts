import type Docker from "dockerode";
import { inspectImage, tolerate } from "./engine.ts";

// Repositories with the same inputs share an image, so each puts a tag of its own on those that it uses:
//   fleet-repo-OWNER:KEY      the agents' image with that key
//   fleet-repo-OWNER:KEY-ID   a base or a stage that it was built from
//   fleet-repo-OWNER:current  the one that was used last

export const CURRENT = "current";

export interface Mark {
  tag: string;
  owner: string;
  key: string;
}

/** Podman puts `localhost/` or a registry before a bare name. */
export function marksAmong(tags: string[] | null | undefined): Mark[] {
  return (tags ?? []).flatMap((tag) => {
    const [, owner, key] = /^(?:localhost\/|docker\.io\/library\/)?fleet-repo-(\w+):(\w+)(?:-\w+)?$/.exec(tag) ?? [];
    return owner && key ? { tag, owner, key } : [];
  });
}

/** The tags by which a build is found again, whoever made it. */
export const isSharedTag = (tag: string) =>
  /^(localhost\/|docker\.io\/library\/)?fleet-(agent|base):[0-9a-f]{16}$/.test(tag);

export const shortId = (id: string) => id.replace("sha256:", "").slice(0, 12);

/** Marks one agents' image, and what it is built from, as used by one repository. */
export class ImageTags {
  constructor(
    private readonly docker: Docker,
    private readonly owner: string,
    private readonly key: string,
  ) {}

  async markCurrent(id: string): Promise<string> {
    await this.tag(id, this.key);
    return this.tag(id, CURRENT);
  }

  markPart(id: string): Promise<string> {
    return this.tag(id, `${this.key}-${shortId(id)}`);
  }

  /** The build cache can answer a step with an image that the user built and named. */
  async markLeftover(id: string): Promise<void> {
    const image = await inspectImage(this.docker, id);
    if (image && marksAmong(image.RepoTags).length === (image.RepoTags ?? []).length) await this.markPart(image.Id);
  }

  /** Takes up an image that is there already. False if it has just been removed. */
  async adopt({ Id, RepoTags }: Docker.ImageInspectInfo): Promise<boolean> {
    const own = marksAmong(RepoTags).flatMap(({ owner, key }) => (owner === this.owner ? key : []));
    if (own.includes(this.key) && own.includes(CURRENT)) return true;
    const parts = await this.docker.listImages({ filters: { reference: [`fleet-repo-*:${this.key}-*`] } });
    for (const part of parts) await tolerate(this.markPart(part.Id), 404);
    return (await tolerate(this.markCurrent(Id), 404)) !== undefined;
  }

  private async tag(id: string, tag: string): Promise<string> {
    await this.docker.getImage(id).tag({ repo: `fleet-repo-${this.owner}`, tag });
    return id;
  }
}
