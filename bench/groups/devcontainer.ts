import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import path from 'node:path';
import { docker, IMAGES, removeContainersOf } from '../../tests/support/docker.ts';
import { type Host, ROOT } from '../../tests/support/host.ts';
import { endServices } from '../../tests/support/service.ts';
import { sshWorkspace } from '../../tests/support/ssh.ts';
import type { Group } from '../group.ts';
import { type Contender, interleave, inTime, notDone, timeProgram } from '../measure.ts';
import { onTestFinished } from '../scope.ts';
import {
  answerFrom,
  hostTurn,
  type Model,
  MOUNT_CODEX,
  MOUNTED_CODEX,
  ourTurn,
  PLAIN_EXEC,
  serveModel,
} from '../turn.ts';

export const DEVCONTAINER_CLI = [process.execPath, path.join(ROOT, 'node_modules/@devcontainers/cli/devcontainer.js')];
/** What a service has ended takes a moment to go. */
const SETTLE_MS = 200;
const NPM_CODEX = path.join(ROOT, 'node_modules/.bin/codex');

/**
 * Ours: `codex-devpod exec` in the project.
 * Baseline: `devcontainer up`, then `devcontainer exec codex exec`. Also the floor: `codex exec` on the host, through
 * npm's Node launcher and as the native executable.
 */
export const devcontainer: Group = {
  needsDocker: true,
  async measure(host) {
    const model = await serveModel(host);
    const runArgs = [...MOUNT_CODEX, '--network', await networkWithModel(host, model)];
    const config = { image: IMAGES.debian, remoteUser: 'dev', updateRemoteUserUID: false, runArgs };
    const folder = path.dirname(host.write({ 'project/.devcontainer.json': config }));
    removeContainersOf(folder);
    const cli = (command: string, args: string[], expected: string): Promise<number> =>
      timeProgram(host, [...DEVCONTAINER_CLI, command, '--workspace-folder', folder, ...args], expected);
    const up = (): Promise<number> => cli('up', [], '"outcome":"success"');

    await up();
    const container = docker('ps', '--quiet', '--filter', `label=devcontainer.local_folder=${folder}`);
    const configure = 'mkdir ~/.codex && printf %s "$1" >~/.codex/config.toml';
    docker('exec', '--user', 'dev', container, 'sh', '-c', configure, 'sh', model.config);
    const variables = Object.entries(model.env).flatMap(([name, value]) => ['--remote-env', `${name}=${value}`]);
    const answer = answerFrom(container);

    const turn = ourTurn(host, container, ['--runtime', 'docker'], folder);
    const plain: Contender = async () =>
      (await up()) + (await cli('exec', [...variables, MOUNTED_CODEX, ...PLAIN_EXEC], answer));
    const { ours, inside, launcher, native } = await interleave(
      {
        ours: turn,
        inside: plain,
        launcher: hostTurn(host, NPM_CODEX),
        native: hostTurn(host),
      },
      { runs: 21, warmUps: 3 },
    );
    const cold = await interleave(
      {
        async ours() {
          await endServices(host.root);
          await sleep(SETTLE_MS);
          return turn();
        },
        theirs: plain,
        inCommand: ourTurn(host, container, ['--runtime', 'docker', '--no-service'], folder),
      },
      { runs: 11 },
    );
    const row = { path: '`exec`, Docker devcontainer, warm', unit: 'ms', ours } as const;
    const baseline = '`devcontainer up`, then `devcontainer exec codex exec`';
    return [
      { ...row, baseline: '`codex exec` on the host, native', theirs: native, target: { atMost: 0.9 } },
      { ...row, baseline: "`codex exec` on the host, npm's launcher", theirs: launcher },
      { ...row, baseline, theirs: inside, target: { atMost: 0.2 } },
      { ...row, ...cold, path: '`exec`, Docker devcontainer, no service yet', baseline, target: { atMost: 0.4 } },
      { ...row, ...cold, path: '`exec --no-service`, Docker devcontainer', ours: cold.inCommand, baseline },
    ];
  },
};

/**
 * A container network whose loopback has the model at the host's address for it, through an SSH tunnel over
 * `docker exec`. Unlike `--network host`, that also holds for an engine in a network namespace of its own.
 */
export async function networkWithModel(host: Host, { address }: Model): Promise<string> {
  const { container } = sshWorkspace(host);
  const forward = ['-o', 'ExitOnForwardFailure=yes', '-R', `${address}:${address}`];
  const { child, done } = host.startProgram('ssh', [...forward, 'box', 'echo ready && exec sleep 3600']);
  onTestFinished(() => child.kill());
  const ended = done.then(({ stderr }) => Promise.reject(notDone(`The tunnel to the model ended: ${stderr}`)));
  await inTime(Promise.race([once(child.stdout, 'data'), ended]), 'ssh');
  return `container:${container}`;
}
