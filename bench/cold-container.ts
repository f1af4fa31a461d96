import { IMAGES } from '../tests/support/docker.ts';
import type { Host } from '../tests/support/host.ts';
import { networkWithModel } from './groups/devcontainer.ts';
import { type Contender, timeProgram } from './measure.ts';
import { type Model, MOUNT_CODEX, MOUNTED_CODEX, PLAIN_EXEC } from './turn.ts';

export const COLD_CONTAINER = '`docker run --rm … codex exec`';

/** The usual way to automate Codex: a new container for each turn. Codex is mounted, and its settings are options. */
export async function coldContainer(host: Host, model: Model): Promise<Contender> {
  const network = await networkWithModel(host, model);
  const variables = Object.entries(model.env).flatMap(([name, value]) => ['--env', `${name}=${value}`]);
  const settings = model.config.split('\n').flatMap((setting) => (setting ? ['-c', setting] : []));
  const run = ['docker', 'run', '--rm', '--user', 'dev', '--network', network, ...MOUNT_CODEX, ...variables];
  const command = [...run, IMAGES.debian, MOUNTED_CODEX, ...settings, ...PLAIN_EXEC];
  return () => timeProgram(host, command, 'ran on ');
}
