import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { realpathSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { findOnPath } from '../../../lib/system/processes.ts';
import { clusterNamespace, hasCluster } from '../../../tests/support/cluster.ts';
import { docker, IMAGES, removeContainersOf } from '../../../tests/support/docker.ts';
import { type Host, makeHost } from '../../../tests/support/host.ts';
import { imageWithCodex } from '../../../tests/support/provision.ts';
import { sshWorkspace } from '../../../tests/support/ssh.ts';
import { projectForTasks } from '../../../tests/support/task-project.ts';
import { onTestFinished } from '../../scope.ts';
import { adoptModel, FULL_ACCESS } from '../../turn.ts';
import { proxyEngine } from '../engine-proxy.ts';
import { emptyLedger, type Ledger } from './ledger.ts';
import { serveWorkingModel } from './model.ts';
import { DECOY, scriptOf } from './script.ts';

export const ACCOUNT_FOLDER = '/home/dev/tasks';

export type Project = ReturnType<typeof projectForTasks>;

export interface WorkRig {
  host: Host;
  ledger: Ledger;
  stateFolder: string;
  /** The repository that tasks start from, and are merged into. */
  shop: Project;
  /** The checkout whose devcontainer the TUI and the editor share. */
  checkout: Project;
  /** The options of a session in that checkout. */
  inCheckout: string[];
  /** The options of `task new` for each place. */
  places: Record<string, string[]>;
  /** The container that is the SSH host. */
  box: string;
  cutUplink(downMs: number): void;
  /** A line for each container that the engine has made since the start: its id and its name. */
  created(): string[];
  cluster: ReturnType<typeof clusterNamespace> | undefined;
}

export async function buildWorkRig(): Promise<WorkRig> {
  const [variable = '', credential = '', login = ''] = [1, 2, 3].map(() => `s${randomBytes(12).toString('hex')}`);
  const host = makeHost({ DEPLOY_TOKEN: variable });
  Object.assign(host.env, { TMPDIR: path.dirname(host.write({ 'tmp/.keep': '' })) });
  const ledger = emptyLedger();
  const ports = { allowed: await listen(ledger.requests.allowed), denied: await listen(ledger.requests.denied) };
  const secrets = [variable, credential, login];
  const model = await serveWorkingModel(ledger, (id) => scriptOf(id, { ports, secrets }));
  const { config, env } = adoptModel(host, model);
  const [token = ''] = Object.values(env);
  secrets.push(token);
  // A task goes on by itself after a restart only if its model's key is in a file, as a login is.
  const withToken = config.replace(/env_key ?= ?"\w+"/, `experimental_bearer_token="${token}"`);
  host.write({ 'home/.codex/config.toml': withToken, 'home/.codex/auth.json': { OPENAI_API_KEY: login } });
  host.write({ 'home/.git-credentials': `https://dev:${credential}@forge.test\n` });

  const image = await imageWithCodex(IMAGES.debian);
  const files = { '.gitignore': 'made\n', decoy: `${DECOY}\n` };
  // The cluster has only the plain image.
  const shop = projectForTasks(host, { name: 'shop', files });
  const checkout = projectForTasks(host, { name: 'project', files, config: { image, ...userLikeOurs() } });
  for (const { git } of [shop, checkout]) {
    git('remote', 'add', 'origin', `https://dev:${credential}@forge.test/app`);
    git('config', 'credential.helper', 'store');
  }
  removeContainersOf(checkout.folder);

  const gate = [
    ...['--allow-host', `host.docker.internal:${ports.allowed}`],
    ...['--deny-host', `host.docker.internal:${ports.denied}`],
  ];
  const cluster = hasCluster ? clusterNamespace(host) : undefined;
  return {
    ...{ host, ledger, shop, checkout, cluster },
    created: watchCreations(),
    stateFolder: path.join(host.home, '.local/state/codex-devpod'),
    inCheckout: ['--yes', ...FULL_ACCESS, ...gate],
    places: {
      local: gate,
      ssh: ['--on', 'ssh://box', ...gate],
      account: ['--on', `ssh://box${ACCOUNT_FOLDER}`, '--network', 'default', ...FULL_ACCESS],
      ...(cluster && { pod: ['--on', cluster.place, ...gate] }),
    },
    ...(await startBox(host, image)),
  };
}

/** Runs the host's git without holding up the model and the links, which this process serves. */
export function gitIn({ host }: WorkRig, { folder }: Project, ...args: string[]): ReturnType<Host['run']> {
  return host.run('git', args, { cwd: folder });
}

/** The container's user must be able to write the checkout. */
function userLikeOurs(): object {
  return process.getuid?.() === 0 ? { remoteUser: 'root' } : {};
}

/** The SSH host `box`, whose user can use the engine. It takes any variable, and is offered the secret one. */
async function startBox(host: Host, image: string): Promise<Pick<WorkRig, 'box' | 'cutUplink'>> {
  const uplink = path.join(host.root, 'uplink.sock');
  const cutUplink = await proxyEngine(uplink);
  const socket = docker('context', 'inspect', '--format', '{{.Endpoints.docker.Host}}').replace('unix://', '');
  const mounts = [`${socket}:/var/run/docker.sock`, `${realpathSync(findOnPath('docker') ?? '')}:/usr/bin/docker:ro`];
  const { container } = sshWorkspace(host, {
    image,
    config: 'SendEnv DEPLOY_*',
    sshdOptions: ['AcceptEnv=*'],
    dialler: `docker --host unix://${uplink}`,
    // The tests' containers end after an hour.
    runArgs: ['--restart', 'always', ...mounts.flatMap((mount) => ['--volume', mount])],
  });
  docker('exec', container, 'sh', '-c', `echo engine:x:${statSync(socket).gid}:dev >>/etc/group`);
  return { box: container, cutUplink };
}

function watchCreations(): WorkRig['created'] {
  const format = '{{.Actor.ID}} {{.Actor.Attributes.name}}';
  const events = spawn('docker', ['events', '--filter=type=container', '--filter=event=create', '--format', format]);
  const lines: string[] = [];
  createInterface(events.stdout).on('line', (line) => lines.push(line));
  onTestFinished(() => events.kill());
  return () => lines;
}

/** A server on the host's loopback that notes each request's path. */
async function listen(seen: string[]): Promise<number> {
  const server = createServer(({ url = '' }, response) => {
    seen.push(url.slice(1));
    response.end(`served ${url.slice(1)};\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}
