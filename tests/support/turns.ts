import { chmodSync } from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { docker, IMAGES, removeContainersOf, startContainer } from './docker.ts';
import { imageWithCodex } from './provision.ts';

export const FULL_ACCESS = ['--sandbox', 'danger-full-access'];

let fixtureCount = 0;

/** The options that replay these steps. If they end in an action, its output is the answer. */
export function fixture(host, steps, more = {}) {
  const ends = 'say' in steps.at(-1) || 'fail' in steps.at(-1);
  const content = { version: 1, steps: ends ? steps : [...steps, { say: '{{output}}' }], ...more };
  return ['--fixture', host.write({ [`fixtures/${++fixtureCount}.json`]: content })];
}

export function addFile(name, line) {
  return { patch: ['*** Begin Patch', `*** Add File: ${name}`, `+${line}`, '*** End Patch'] };
}

/** Runs one turn that must succeed, and gives its answer and conversation id besides the output. */
export async function turn(host, args, steps, options = {}) {
  const result = await host.cli([...args, ...fixture(host, steps), 'exec', options.prompt ?? 'go'], options);
  expect(result.status, result.stderr).toBe(0);
  return { ...result, answer: result.stdout.trim(), id: /thread id: (\S+)/.exec(result.stderr)?.[1] };
}

/** A project with a devcontainer that is not running yet. Codex is in its image, unless `config` names another. */
export async function devcontainerProject(host, config = {}, name = 'my app') {
  const image = config.image ?? (await imageWithCodex(IMAGES.debian));
  const file = host.write({
    [`${name}/.devcontainer/devcontainer.json`]: { image, remoteUser: 'dev', updateRemoteUserUID: false, ...config },
  });
  const folder = path.dirname(path.dirname(file));
  chmodSync(folder, 0o777);
  removeContainersOf(folder);
  const container = () => docker('ps', '--all', '--quiet', '--filter', `label=devcontainer.local_folder=${folder}`);
  return { folder, directory: `/workspaces/${name}`, container };
}

/** A running container with Codex in it, whose directory has a space in its name and is not on the host. */
export async function containerWorkspace({
  base = IMAGES.debian,
  runArgs = [],
  directory = '/home/dev/my project',
} = {}) {
  const container = startContainer(await imageWithCodex(base), ...runArgs);
  docker('exec', container, 'sh', '-c', 'mkdir -p "$1" && chown dev "$1"', 'sh', directory);
  const select = ['-w', `docker:${container}`, '--user', 'dev', '--workdir', directory];
  const sh = (script) => docker('exec', '--user', 'dev', '--workdir', directory, container, 'sh', '-c', script);
  return { container, directory, select, args: [...select, ...FULL_ACCESS], sh };
}
