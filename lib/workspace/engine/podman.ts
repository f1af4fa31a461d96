import { engineLink } from '../../link/engine-link.ts';
import { Failure } from '../../system/errors.ts';
import { findOnPath, type Process, run, start } from '../../system/processes.ts';
import { startInForeground } from '../../system/tether.ts';
import type { Engine } from './engine.ts';
import { fromInspectReport, type ImageReport, type InspectReport } from './reports.ts';
import { IMAGE_COMMANDS, STOP_GRACE_SECONDS } from './spec.ts';

/** Podman, through its command: its API service is usually off, and the command knows the user's machine or remote. */
export function podmanEngine(): Engine {
  return {
    name: 'podman',
    address: process.env.CONTAINER_HOST ?? process.env.CONTAINER_CONNECTION ?? '',
    async list(label) {
      const ids = (await podman('ps', '--all', '--quiet', '--filter', `label=${label}`)).split('\n').filter(Boolean);
      const reports = ids.length > 0 ? await inspect<InspectReport & { Created: string }>('container', ids) : [];
      return reports.sort((a, b) => Date.parse(b.Created) - Date.parse(a.Created)).map(fromInspectReport);
    },
    inspect: async (container) => (await inspect<InspectReport>('container', [container])).map(fromInspectReport)[0],
    imageLabels: async (image) => (await inspect<ImageReport>('image', [image]))[0]?.Config?.Labels ?? {},
    imageId: async (image) => (await inspect<ImageReport>('image', [image]))[0]?.Id,
    imageCommands: IMAGE_COMMANDS,
    create: async (spec) => (await podman(...(await import('./podman-create.ts')).createArguments(spec))).trim(),
    start: async (id) => void (await podman('start', id)),
    stop: async (id) => void (await podman('stop', '--time', String(STOP_GRACE_SECONDS), id)),
    remove: async (id) => void (await podman('rm', '--force', '--volumes', '--time', '0', id)),
    link: (id, user) =>
      engineLink(
        (command) => Promise.resolve(exec(id, user, command)),
        (command) =>
          Promise.resolve(startInForeground(executable(), ['exec', '--tty', ...execArguments(id, user, command)])),
      ),
  };
}

function execArguments(id: string, user: string | undefined, command: readonly string[]): string[] {
  // Without an empty --detach-keys, Ctrl-P Ctrl-Q in the data would end the connection.
  return ['--interactive', '--detach-keys=', ...(user ? [`--user=${user}`] : []), id, ...command];
}

function exec(id: string, user: string | undefined, command: readonly string[]): Process {
  const running = start(executable(), ['exec', ...execArguments(id, user, command)], { detached: true });
  const stop = (): void => {
    running.stdin.destroy();
    running.stop();
  };
  return { ...running, stop };
}

/** Podman prints those that exist even when it fails for the others. */
async function inspect<Report>(kind: string, names: string[]): Promise<Report[]> {
  const { stdout, stderr } = await run(executable(), [kind, 'inspect', '--', ...names]);
  if (!stdout.startsWith('[')) throw notWorking(stderr);
  return JSON.parse(stdout) as Report[];
}

async function podman(...args: string[]): Promise<string> {
  const { status, stdout, stderr } = await run(executable(), args, { timeoutMs: 120_000 });
  if (status !== 0) throw notWorking(stderr);
  return stdout;
}

function executable(): string {
  const found = findOnPath('podman');
  if (found) return found;
  throw new Failure('engine-missing', 'Podman is not installed.', {
    fix: 'Install it, or choose another runtime with --runtime.',
  });
}

function notWorking(stderr: string): Failure {
  return new Failure('engine-down', `Podman is not working: ${stderr.trim()}`, {
    fix: 'Check that `podman ps` works. On macOS, run `podman machine start`.',
  });
}
