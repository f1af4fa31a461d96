import { chmodSync, cpSync, mkdirSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { Failure } from '../../lib/system/errors.ts';
import { newToken } from '../../lib/system/secrets.ts';
import { docker, IMAGES } from '../../tests/support/docker.ts';
import { CLI, type Host, makeHost, ROOT } from '../../tests/support/host.ts';
import { imageWithCodex } from '../../tests/support/provision.ts';
import { servicesOf } from '../../tests/support/service.ts';
import { inTime } from '../measure.ts';
import { onTestFinished } from '../scope.ts';
import { adoptModel, FULL_ACCESS } from '../turn.ts';
import { Daemon } from './daemon.ts';
import { proxyEngine } from './engine-proxy.ts';
import { serveMarkingModel } from './model.ts';
import { variablesOf } from './processes.ts';

export const WATCHED = ['steady', 'killed', 'saved'];
/** Commands with another TZ get another service. */
const STEADY = { TZ: 'Etc/GMT' };

/**
 * Nothing of the calm gateway is ever killed, so growth in Codex or the container shows there. It works without a
 * service. The rest share the rough container. The steady ones have a service that loses its links, container and
 * app-servers but lives on, so a leak in recovery shows there. Every other service is killed now and then.
 */
type Role = 'calmGateway' | 'steadyGateway' | 'steadyMonitor' | 'serve' | 'monitor' | 'service';

export interface Rig {
  host: Host;
  /** Mounted in both containers. */
  data: string;
  stateFolder: string;
  token: string;
  containers: { calm: string; rough: string };
  daemons: Record<Role, Daemon>;
  /** The process ids of the services that are running. */
  services(): { steady: number | undefined; others: number[] };
  cutLinks(downMs: number): void;
  /** Runs a command that must succeed, and gives its output. */
  cli(...args: string[]): Promise<string>;
  /** The options that select the rough container. */
  inRough: string[];
}

/** Makes everything, and starts no daemon yet. */
export async function buildRig(): Promise<Rig> {
  const token = newToken();
  const host = makeHost({ CODEX_GATEWAY_TOKEN: token });
  const at = (name: string): string => path.join(host.root, name);
  for (const name of ['tmp', ...WATCHED.map((folder) => `data/${folder}`)]) mkdirSync(at(name), { recursive: true });
  chmodSync(host.write({ 'data/effects': '' }), 0o666);
  adoptModel(host, await serveMarkingModel('/data/effects'));
  const program = copyProgram(at('program'));
  const image = await imageWithCodex(IMAGES.debian);
  const containers = { calm: startLasting(image, at('data')), rough: startLasting(image, at('data')) };
  const cutLinks = await proxyEngine(at('engine.sock'));

  const select = (container: string): string[] => [
    ...FULL_ACCESS,
    '-w',
    `docker:${container}`,
    '--user',
    'dev',
    '--workdir',
    '/data',
  ];
  const inRough = select(containers.rough);
  const start = (args: string[], more = {}): ReturnType<Host['startProgram']> => {
    const link = args.includes(`docker:${containers.calm}`) ? {} : { DOCKER_HOST: `unix://${at('engine.sock')}` };
    return host.startProgram(process.execPath, [program, ...args], { env: { TMPDIR: at('tmp'), ...link, ...more } });
  };
  const cli = async (...args: string[]): Promise<string> => {
    const { status, stdout, stderr } = await inTime(start(args).done, args.join(' '));
    if (status === 0) return stdout;
    throw new Failure('not-completed', `${args.join(' ')} failed: ${stderr}`, { fix: 'Check `npm test`.' });
  };
  const daemon = (name: string, ...args: string[]): Daemon => {
    const made = new Daemon(name, () => start(args, name.startsWith('steady') ? STEADY : {}));
    onTestFinished(() => made.stop());
    return made;
  };
  const serve = ['serve', '--gateway-port', '0'];
  const watch = (folder: string): string[] => [
    ...['monitor', ...inRough, '--watch-path', at(`data/${folder}`), '--watch-template', 'Take {path}'],
    ...['--watch-debounce', '0.5', '--watch-max-runs', '3600', '--timeout', '2m'],
  ];
  await cli(...watch('saved'), '--save');
  const daemons = {
    calmGateway: daemon('calm gateway', ...serve, '--no-service', ...select(containers.calm)),
    steadyGateway: daemon('steady gateway', ...serve, ...inRough),
    steadyMonitor: daemon('steady monitor', ...watch('steady')),
    serve: daemon('killed gateway', ...serve, ...inRough),
    monitor: daemon('killed monitor', ...watch('killed')),
    service: daemon('service', 'service', 'run'),
  };
  const stateFolder = path.join(host.home, '.local/state/codex-devpod');
  return {
    host,
    data: at('data'),
    stateFolder,
    token,
    containers,
    daemons,
    services: () => servicesIn(host),
    cutLinks,
    cli,
    inRough,
  };
}

function servicesIn(host: Host): ReturnType<Rig['services']> {
  const pids = servicesOf(host.root).map(({ pid }) => Number(pid));
  const steady = pids.find((pid) => variablesOf(pid).includes(`TZ=${STEADY.TZ}`));
  return { steady, others: pids.filter((pid) => pid !== steady) };
}

/** So that a build meanwhile changes nothing. */
function copyProgram(folder: string): string {
  for (const file of [CLI, path.join(ROOT, 'dist/program.js')])
    cpSync(file, path.join(folder, path.relative(ROOT, file)));
  symlinkSync(path.join(ROOT, 'node_modules'), path.join(folder, 'node_modules'));
  return path.join(folder, path.relative(ROOT, CLI));
}

/** The tests' containers end after an hour. */
function startLasting(image: string, data: string): string {
  const id = docker('run', '--detach', '--init', '--volume', `${data}:/data`, image, 'sleep', 'infinity');
  onTestFinished(() => docker('rm', '--force', '--volumes', id));
  return id;
}
