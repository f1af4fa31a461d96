import { readFileSync } from 'node:fs';
import path from 'node:path';
import { findOnPath } from '../../lib/system/processes.ts';
import { devpodWorkspace } from '../../tests/support/devpod.ts';
import { docker, IMAGES } from '../../tests/support/docker.ts';
import { CODEX, type Host } from '../../tests/support/host.ts';
import type { Group } from '../group.ts';
import { interleave, timeProgram } from '../measure.ts';
import { withRemoteExecServer } from '../plain-remote.ts';
import { onTestFinished } from '../scope.ts';
import { answerFrom, MOUNT_CODEX, MOUNTED_CODEX, ourTurn, PLAIN_EXEC, serveModel } from '../turn.ts';

const NAME = 'pod';
/** Plain Codex has exec-server look up its own name, which would add a name server's timeout to the baseline. */
const NETWORK = ['--network', 'none', '--hostname', NAME, '--add-host', `${NAME}:127.0.0.1`];
const CONFIG = {
  image: IMAGES.debian,
  remoteUser: 'dev',
  updateRemoteUserUID: false,
  runArgs: [...MOUNT_CODEX, ...NETWORK],
};
/** As DevPod's own SSH alias connects, less the services that we do not start either. */
const SSH_ARGS = [
  ...['-F', 'none', '-o', 'StrictHostKeyChecking=no', '-o', 'UserKnownHostsFile=/dev/null', '-o', 'LogLevel=error'],
  ...['-o', `ProxyCommand=devpod ssh --stdio --start-services=false --agent-forwarding=false --user dev ${NAME}`],
  `dev@${NAME}.devpod`,
];

/**
 * Ours: `codex-devpod -w devpod:NAME exec`.
 * Baseline: `codex exec` with an `environments.toml` that starts exec-server over a new `devpod ssh --stdio`.
 */
export const devpod: Group = {
  needsDocker: true,
  async measure(host) {
    const model = await serveModel(host);
    const isReal = findOnPath('devpod') !== undefined;
    const container = isReal ? await startRealWorkspace(host) : devpodWorkspace(host, { config: CONFIG }).container;
    const server = ['ssh', ...SSH_ARGS, `${MOUNTED_CODEX} exec-server --listen stdio`];
    const options = withRemoteExecServer(host, model, server);
    const answer = answerFrom(container);
    const samples = await interleave(
      {
        ours: ourTurn(host, container, ['-w', `devpod:${NAME}`]),
        theirs: () => timeProgram(host, [CODEX, ...PLAIN_EXEC], answer, options),
      },
      { runs: 7 },
    );
    const baseline = 'Codex with exec-server over a new `devpod ssh`';
    return [
      {
        path: `\`exec\`, DevPod (${isReal ? 'real' : 'stand-in'}), warm`,
        baseline,
        unit: 'ms',
        target: { atMost: 0.33 },
        ...samples,
      },
    ];
  },
};

/** Uses a DevPod home of its own, so the user's providers and workspaces are left alone. Gives the container. */
async function startRealWorkspace(host: Host): Promise<string> {
  const home = path.join(host.home, '.devpod');
  Object.assign(host.env, { DEVPOD_HOME: home, DEVPOD_DISABLE_TELEMETRY: 'true', DEVPOD_SKIP_VERSION_CHECK: 'true' });
  const run = (...args: string[]): Promise<number> => timeProgram(host, ['devpod', ...args], '');
  const folder = path.dirname(host.write({ 'project/.devcontainer.json': CONFIG }));
  // `devpod delete` takes the engine from the provider's options, not from the environment.
  const engine = docker('context', 'inspect', '--format', '{{.Endpoints.docker.Host}}');
  await run('provider', 'add', 'docker', '--option', `DOCKER_HOST=${engine}`);
  onTestFinished(() => run('delete', NAME));
  await run('up', folder, '--id', NAME, '--ide', 'none', '--configure-ssh=false');
  const result = readFileSync(path.join(home, 'contexts/default/workspaces', NAME, 'workspace_result.json'), 'utf8');
  return (JSON.parse(result) as { ContainerDetails: { ID: string } }).ContainerDetails.ID;
}
