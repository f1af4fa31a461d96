import { Failure, messageOf } from '../lib/system/errors.ts';
import { docker, IMAGES } from '../tests/support/docker.ts';

export function requireDocker(): void {
  const fix = 'The Tests section of CONTRIBUTING.md shows how to get an engine and the images.';
  if (process.platform !== 'linux') {
    throw new Failure('unsupported', "It needs Linux: the baselines run the host's Codex in a container.", { fix });
  }
  try {
    docker('image', 'inspect', IMAGES.debian);
  } catch (cause) {
    throw new Failure('unsupported', `It needs Docker and the image ${IMAGES.debian}. ${messageOf(cause)}`, { fix });
  }
}
