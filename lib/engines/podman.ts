import { readFileSync } from 'node:fs';
import { caller } from '../system/caller.ts';
import { Failure } from '../system/errors.ts';
import { findOnPath, run } from '../system/processes.ts';
import type { ContainerDetails, ContainerReport, Engine, EngineInfo } from './engine.ts';
import { commandLink, engineCommand, engineOutput } from './engine-command.ts';
import { besidesIdleSessions } from './in-use.ts';
import { isUnusedPodman } from './podman-unused.ts';
import { fromInspectReport, type ImageReport, type InspectReport } from './reports.ts';
import { type ContainerSpec, IMAGE_COMMANDS, optional, STOP_GRACE_SECONDS } from './spec.ts';

interface InfoReport {
  host: { memTotal: number; security: { rootless: boolean; selinuxEnabled: boolean } };
}

const PODMAN = engineCommand('podman', 'Podman', {
  missing: 'Install it, or choose another runtime with --runtime.',
  down: 'Check that `podman ps` works. On macOS, run `podman machine start`.',
});
const podman = (...args: string[]): Promise<string> => PODMAN.run(args, 120_000);

/** Podman, through its command: its API service is usually off, and the command knows the user's machine or remote. */
export function podmanEngine(): Engine {
  const address = caller().env.CONTAINER_HOST ?? caller().env.CONTAINER_CONNECTION ?? '';
  const detailsOf = (report: InspectReport): ContainerDetails => fromInspectReport(report, address === '');
  return {
    name: 'podman',
    address,
    info,
    async list(label) {
      if (isUnusedPodman(PODMAN.path())) return [];
      const filter = label === undefined ? [] : ['--filter', `label=${label}`];
      const ids = (await podman('ps', '--all', '--quiet', ...filter)).split('\n').filter(Boolean);
      const reports = ids.length > 0 ? await inspect<InspectReport & { Created: string }>('container', ids) : [];
      return reports.sort((a, b) => Date.parse(b.Created) - Date.parse(a.Created)).map(detailsOf);
    },
    async inspect(container) {
      if (isUnusedPodman(PODMAN.path())) return undefined;
      return (await inspect<InspectReport>('container', [container])).map(detailsOf)[0];
    },
    imageLabels: async (image) => (await inspect<ImageReport>('image', [image]))[0]?.Config?.Labels ?? {},
    imageUser: async (image) => (await inspect<ImageReport>('image', [image]))[0]?.Config?.User,
    imageId: async (image) => (await inspect<ImageReport>('image', [image]))[0]?.Id,
    imageCommands: IMAGE_COMMANDS,
    create: async (spec) => createOnPodman(spec, await info()),
    start: async (id) => void (await podman('start', id)),
    stop: async (id) => void (await podman('stop', '--time', String(STOP_GRACE_SECONDS), id)),
    remove: async (id) => void (await podman('rm', '--force', '--volumes', '--time', '0', id)),
    // Without an empty --detach-keys, Ctrl-P Ctrl-Q in the data would end the connection.
    link: (id, user) => ({
      ...commandLink(PODMAN, ['--interactive', '--detach-keys=', ...optional('--user', user), id]),
      isLocal: address === '' || address.startsWith('unix:'),
    }),
    async unpack(id, archive) {
      const options = { input: readFileSync(archive) };
      const { status, stderr } = await run(PODMAN.path(), ['cp', '--overwrite', '-', `${id}:/`], options);
      if (status !== 0) throw PODMAN.notWorking(stderr);
    },
    report: async (id) =>
      (JSON.parse(await engineOutput('podman', ['container', 'inspect', id])) as [ContainerReport])[0],
    isInUse: besidesIdleSessions(hasCommands),
    writtenBytes: async (id) => Number(await podman('container', 'inspect', '--size', '--format={{.SizeRw}}', id)) || 0,
    processTable: (id) => engineOutput('podman', ['top', id, 'pid', 'args']),
    quirks: () => Promise.resolve({ copiesProxies: true }),
  };
}

/** `socket` names a Podman service. The default is the Podman that the command would use. */
export async function createOnPodman(spec: ContainerSpec, about: EngineInfo, socket?: string): Promise<string> {
  if (socket && !findOnPath('podman')) {
    const fix = 'Install that command, or put it on PATH.';
    throw new Failure('unsupported', `The engine at ${socket} is Podman, and there is no \`podman\` command.`, { fix });
  }
  const { podmanCreateArguments } = await import('./podman-create.ts');
  return (await podman(...optional('--url', socket), ...podmanCreateArguments(spec, about))).trim();
}

async function info(): Promise<EngineInfo> {
  const { memTotal, security } = (JSON.parse(await podman('info', '--format=json')) as InfoReport).host;
  return { isPodman: true, isRootless: security.rootless, hasSelinux: security.selinuxEnabled, memoryBytes: memTotal };
}

/** Podman goes on listing a command whose client was ended. A live command has no parent in the container. */
async function hasCommands(id: string): Promise<boolean> {
  if (!(await inspect<ContainerReport>('container', [id]))[0]?.ExecIDs?.length) return false;
  const processes = await podman('top', id, 'pid', 'ppid').catch(() => undefined);
  return processes === undefined || /^\s*(?!1\s)\d+\s+0\s*$/m.test(processes);
}

/** Podman reports on the names that exist even when it fails for the others. */
async function inspect<Report>(kind: string, names: string[]): Promise<Report[]> {
  const { stdout, stderr } = await run(PODMAN.path(), [kind, 'inspect', '--', ...names]);
  if (!stdout.startsWith('[')) throw PODMAN.notWorking(stderr);
  return JSON.parse(stdout) as Report[];
}
