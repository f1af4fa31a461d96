import { release } from 'node:os';
import { Failure } from '../system/errors.ts';
import { run } from '../system/processes.ts';
import { appleCreateArguments, mebibytes, NO_NEW_PRIVILEGES, unsupported, wholeCpus } from './apple-create.ts';
import { commandLink, engineCommand } from './engine-command.ts';
import type { ContainerDetails, Engine, Labels } from './engine.ts';
import { parseEnvironment } from './reports.ts';
import { optional, pairs, STOP_GRACE_SECONDS } from './spec.ts';

/** The kernel of macOS 26. */
const FIRST_DARWIN = 25;
const APPLE = engineCommand('container', "Apple's container", {
  missing: 'Install it, on Apple silicon with macOS 26 or later, or choose another runtime with --runtime.',
  down: 'Run `container system start`, and check that `container list` works.',
});

interface AppleReport {
  configuration: {
    id: string;
    labels: Labels;
    mounts: { type: Record<string, unknown>; source: string; destination: string }[];
    initProcess: { environment: string[]; workingDirectory: string };
  };
  status: { state: string };
}

interface ImageReport {
  id: string;
  variants: { config: { config?: { Labels?: Labels } } }[];
}

/** On any other system, a program named `container` is some other program. */
export function suitsApple(): boolean {
  return process.platform === 'darwin' && Number.parseInt(release()) >= FIRST_DARWIN;
}

/** Apple's `container`, which gives each container a virtual machine. It runs managed containers only. */
export function appleEngine(): Engine {
  const refuse = (): Promise<never> => Promise.reject(unsupported('runs no devcontainers'));
  return {
    name: 'container',
    address: '',
    async list(label) {
      if (label === undefined) return listAll();
      const [name = '', value] = label.split(/=(.*)/s);
      const found = (await listAll()).filter(
        ({ labels }) => name in labels && (value ?? labels[name]) === labels[name],
      );
      // A container of ours proves that the version was checked, so a warm start skips that command.
      if (found.length === 0) await requireVersion();
      return found;
    },
    inspect: async (name) => (await listAll()).find(({ id }) => id === name),
    imageLabels: async (image) => (await inspectImage(image))?.variants[0]?.config.config?.Labels ?? {},
    imageId: async (image) => (await inspectImage(image))?.id,
    imageCommands: {
      build: ({ folder, tag, buildArguments, platform, cpus, memoryBytes }) => [
        'build',
        '--progress=plain',
        `--tag=${tag}`,
        ...optional('--platform', platform),
        ...optional('--cpus', wholeCpus(cpus)),
        ...optional('--memory', mebibytes(memoryBytes)),
        ...pairs('--build-arg', buildArguments),
        folder,
      ],
      pull: (image, platform) => ['image', 'pull', ...optional('--platform', platform), image],
      push: (image) => ['image', 'push', image],
    },
    create: async (spec) => (await container(...appleCreateArguments(spec))).trim(),
    start: async (id) => void (await container('start', id)),
    stop: async (id) => void (await container('stop', `--time=${STOP_GRACE_SECONDS}`, id)),
    remove: async (id) => void (await container('delete', '--force', id)),
    link: (id, user) => ({
      ...commandLink(APPLE, ['--interactive', ...optional('--user', user), id, ...NO_NEW_PRIVILEGES]),
      isLocal: true,
    }),
    report: refuse,
    // Apple's runtime cannot list a container's commands, so only our sessions' leases show that it is in use.
    isInUse: () => Promise.resolve(false),
    writtenBytes: refuse,
    processTable: refuse,
    quirks: refuse,
  };
}

/** `container list` has no filters. */
async function listAll(): Promise<ContainerDetails[]> {
  const reports = JSON.parse(await container('list', '--all', '--format=json')) as AppleReport[];
  return reports.map(({ configuration: { id, labels, mounts, initProcess }, status }) => ({
    id,
    name: id,
    state: status.state,
    labels,
    binds: mounts
      .filter(({ type }) => 'virtiofs' in type)
      .map(({ source, destination }) => ({ source, target: destination })),
    environment: parseEnvironment(initProcess.environment),
    directory: initProcess.workingDirectory,
  }));
}

async function inspectImage(image: string): Promise<ImageReport | undefined> {
  const { status, stdout, stderr } = await run(APPLE.path(), ['image', 'inspect', image]);
  if (status === 0) return (JSON.parse(stdout) as ImageReport[])[0];
  if (stderr.includes('image not found')) return undefined;
  throw APPLE.notWorking(stderr);
}

async function requireVersion(): Promise<void> {
  const said = (await container('--version')).trim();
  if (Number(/version (\d+)\./.exec(said)?.[1]) >= 1) return;
  throw new Failure('engine-down', `Apple's container must be version 1.0 or later, and this is "${said}".`, {
    fix: 'Update it, or choose another runtime with --runtime.',
  });
}

function container(...args: string[]): Promise<string> {
  // The first container has to fetch and unpack the files of its virtual machine.
  return APPLE.run(args, ['create', 'start'].includes(args[0] ?? '') ? 10 * 60_000 : undefined);
}
