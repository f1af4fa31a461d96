import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { quoteCommand } from '../../lib/system/quote.ts';
import { shareCompressedCodex } from './caches.ts';
import { docker, IMAGES } from './docker.ts';
import type { Host } from './host.ts';

const STAND_IN = path.join(import.meta.dirname, 'devpod-stand-in.js');

const CONFIG = `contexts:
  default:
    defaultProvider: docker
    providers:
      docker:
        initialized: true
        options:
          DOCKER_HOST: {}
defaultContext: default
`;

/** Puts the stand-in for DevPod or Devsy on this host's PATH, with the Docker provider and no workspace. */
export function installDevpod(host: Host, tool = 'devpod') {
  shareCompressedCodex(host.env);
  const home = path.join(host.home, `.${tool}`);
  const log = host.write({
    [`${home}/calls.jsonl`]: '',
    [`${home}/config.yaml`]: CONFIG,
    [`${home}/contexts/default/providers/docker/provider.json`]: { name: 'docker', agent: { local: 'true' } },
  });
  const shim = `#!/bin/sh\nexec ${quoteCommand([process.execPath, STAND_IN, tool])} "$@"\n`;
  const executable = host.write({ [`bin/${tool}`]: shim }, 0o755);
  const containers = () =>
    docker('ps', '--all', '--quiet', '--no-trunc', '--filter', `label=devpod-stand-in=${home}`)
      .split('\n')
      .filter(Boolean);
  onTestFinished(() => {
    const ids = containers();
    if (ids.length > 0) docker('rm', '--force', '--volumes', ...ids);
  });
  const { HOME, PATH, DOCKER_HOST } = host.env;

  return {
    home,
    /** The newest comes first. */
    containers,
    /** Each call so far: `{ args, env, options }`, where `options` are the context options in force. */
    calls: () =>
      readFileSync(log, 'utf8')
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
    /** Runs `devpod` as the user would have earlier, and forgets the calls so far. */
    run(...args: string[]) {
      execFileSync(executable, args, { env: { HOME, PATH, DOCKER_HOST }, stdio: 'pipe' });
      host.write({ [log]: '' });
    },
  };
}

/**
 * A running DevPod workspace. `project` is a folder with a devcontainer.json; without it, one is made for `image`
 * and the user `dev`, with the properties in `config`.
 */
export function devpodWorkspace(
  host: Host,
  { image = IMAGES.debian, project = undefined as string | undefined, config = {} } = {},
) {
  const devpod = installDevpod(host);
  const folder = project ?? path.join(host.root, 'project');
  if (!project) host.write({ 'project/.devcontainer/devcontainer.json': { image, remoteUser: 'dev', ...config } });
  devpod.run('up', folder, '--id', 'pod');
  const resultFile = path.join(devpod.home, 'contexts/default/workspaces/pod/workspace_result.json');
  const { ContainerDetails, SubstitutionContext } = JSON.parse(readFileSync(resultFile, 'utf8'));
  return {
    ...devpod,
    workspace: 'devpod:pod',
    name: 'pod',
    project: folder,
    container: ContainerDetails.ID,
    directory: SubstitutionContext.ContainerWorkspaceFolder,
  };
}
