import { engineOutput } from './engine-command.ts';

export interface Image {
  /** Without `sha256:`, which only Docker writes. */
  id: string;
  tags: string[];
  layers: string[];
  /** The image's size, including the layers that it shares with other images. */
  bytes: number;
}

interface ImageDetails {
  Id: string;
  RepoTags?: string[] | null;
  RootFS?: { Layers?: string[] };
  Size: number;
}

export function bareImageId(id = ''): string {
  return id.replace(/^sha256:/, '');
}

/** The images of Docker or Podman, but not the steps that their builds went through. */
export async function listImages(engine: string): Promise<Image[]> {
  const ids = [...new Set((await engineOutput(engine, ['images', '--quiet', '--no-trunc'])).match(/\S+/g))];
  const inspect = (some: string[]): Promise<ImageDetails[]> =>
    engineOutput(engine, ['image', 'inspect', ...some]).then((text) => JSON.parse(text) as ImageDetails[]);
  // One image that is removed meanwhile fails the whole command.
  const oneByOne = async (): Promise<ImageDetails[]> => {
    const found = [];
    for (const id of ids) found.push(...(await inspect([id]).catch(() => [])));
    return found;
  };
  return (ids.length > 0 ? await inspect(ids).catch(oneByOne) : []).map(({ Id, RepoTags, RootFS, Size }) => ({
    id: bareImageId(Id),
    tags: RepoTags ?? [],
    layers: RootFS?.Layers ?? [],
    bytes: Size,
  }));
}

/** Whether `image` has all the layers of `base`, as it has if it was built on that. */
export function isBuiltOn(image: Image, base: Image): boolean {
  return base.layers.every((layer, index) => image.layers[index] === layer);
}
