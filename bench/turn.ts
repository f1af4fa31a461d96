import path from 'node:path';
import { hostname } from 'node:os';
import { serveFixture } from '../lib/providers/fixture/server.ts';
import type { ServedProvider } from '../lib/providers/responses-server.ts';
import { docker } from '../tests/support/docker.ts';
import { CLI, CODEX, CODEX_PACKAGE, type Host } from '../tests/support/host.ts';
import { type Contender, timeProgram } from './measure.ts';
import { onTestFinished } from './scope.ts';

/** The answer is the command's output, so it shows both that the command ran and where. */
const TURN = [{ run: 'echo "ran on $(uname -n)."' }, { say: '{{output}}' }];

export const FULL_ACCESS = ['--sandbox', 'danger-full-access'];
export const PLAIN_EXEC = ['exec', '--skip-git-repo-check', ...FULL_ACCESS, 'go'];

/** `docker run` options that give a container's baselines the host's Codex, as `MOUNTED_CODEX`. */
export const MOUNT_CODEX = ['--volume', `${CODEX_PACKAGE}:/opt/baseline:ro`];
export const MOUNTED_CODEX = '/opt/baseline/bin/codex';

export interface Model {
  /** A config.toml that selects it, and the variables that this needs. */
  config: string;
  env: Record<string, string>;
  /** `127.0.0.1:PORT` */
  address: string;
}

/** Serves the scripted model from the benchmark's own process, and makes it this host's. */
export async function serveModel(host: Host): Promise<Model> {
  return adoptModel(host, await serveFixture({ version: 1, steps: TURN, repeat: true }));
}

export function adoptModel(host: Host, server: ServedProvider): Model {
  onTestFinished(() => server.close());
  const config = `${server.configArgs.filter((word) => word !== '-c').join('\n')}\n`;
  host.write({ [path.join(host.codexHome, 'config.toml')]: config });
  // A signed-in user has this file. The scripted model takes its key from a variable.
  host.write({ [path.join(host.codexHome, 'auth.json')]: { OPENAI_API_KEY: 'unused' } }, 0o600);
  Object.assign(host.env, server.env);
  return { config, env: server.env, address: /127\.0\.0\.1:\d+/.exec(config)?.[0] ?? '' };
}

export function answerFrom(container: string): string {
  return `ran on ${docker('exec', container, 'uname', '-n')}.`;
}

/** A turn through the built CLI. The first one installs Codex in the workspace. */
export function ourTurn(host: Host, container: string, args: string[], cwd?: string): Contender {
  const command = [process.execPath, CLI, '--yes', ...FULL_ACCESS, ...args, 'exec', 'go'];
  const answer = answerFrom(container);
  return () => timeProgram(host, command, answer, { cwd });
}

/** The floor: the same turn with no workspace at all. */
export function hostTurn(host: Host, codex = CODEX): Contender {
  return () => timeProgram(host, [codex, ...PLAIN_EXEC], `ran on ${hostname()}.`);
}
