import { release } from 'node:os';
import { Failure } from '../system/errors.ts';
import { findOnPath, run } from '../system/processes.ts';
import { createArguments, mebibytes, NO_NEW_PRIVILEGES, wholeCpus } from './apple-create.ts';
import { commandLink } from './command-link.ts';
import type { ContainerDetails, Engine, Labels } from './engine.ts';
import { environmentOf } from './reports.ts';
import { optional, pairs, STOP_GRACE_SECONDS } from './spec.ts';

/** The kernel of macOS 26. */
const FIRST_DARWIN = 25;

interface ContainerReport {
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

/** Elsewhere, a program named `container` is some other program. */
export function suitsApple(): boolean {
  return process.platform === 'darwin' && Number.parseInt(release()) >= FIRST_DARWIN;
}

/** Apple's `container`, which gives each container a virtual machine. It runs managed containers only. */
export function appleEngine(): Engine {
  return {
    name: 'container',
    address: '',
    async list(label) {
      const [name = '', value] = label.split(/=(.*)/s);
      const found = (await listAll()).filter(
        ({ labels }) => name in labels && (value ?? labels[name]) === labels[name],
      );
      // Finding one of ours shows that the version is good, which spares a warm start the question.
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
    create: async (spec) => (await container(...createArguments(spec))).trim(),
    start: async (id) => void (await container('start', id)),
    stop: async (id) => void (await container('stop', `--time=${STOP_GRACE_SECONDS}`, id)),
    remove: async (id) => void (await container('delete', '--force', id)),
    link: (id, user) =>
      commandLink(executable, ['--interactive', ...optional('--user', user), id, ...NO_NEW_PRIVILEGES]),
  };
}

/** It has no filters. */
async function listAll(): Promise<ContainerDetails[]> {
  const reports = JSON.parse(await container('list', '--all', '--format=json')) as ContainerReport[];
  return reports.map(({ configuration: { id, labels, mounts, initProcess }, status }) => ({
    id,
    name: id,
    state: status.state,
    labels,
    binds: mounts
      .filter(({ type }) => 'virtiofs' in type)
      .map(({ source, destination }) => ({ source, target: destination })),
    environment: environmentOf(initProcess.environment),
    directory: initProcess.workingDirectory,
  }));
}

async function inspectImage(image: string): Promise<ImageReport | undefined> {
  const { status, stdout, stderr } = await run(executable(), ['image', 'inspect', image]);
  if (status === 0) return (JSON.parse(stdout) as ImageReport[])[0];
  if (stderr.includes('image not found')) return undefined;
  throw notWorking(stderr);
}

async function requireVersion(): Promise<void> {
  const said = (await container('--version')).trim();
  if (Number(/version (\d+)\./.exec(said)?.[1]) >= 1) return;
  throw new Failure('engine-down', `Apple's container must be version 1.0 or later, and this is "${said}".`, {
    fix: 'Update it, or choose another runtime with --runtime.',
  });
}

async function container(...args: string[]): Promise<string> {
  // The first container has to fetch and unpack the files of its virtual machine.
  const timeoutMs = ['create', 'start'].includes(args[0] ?? '') ? 10 * 60_000 : undefined;
  const { status, stdout, stderr } = await run(executable(), args, { timeoutMs });
  if (status !== 0) throw notWorking(stderr);
  return stdout;
}

function executable(): string {
  const found = findOnPath('container');
  if (found) return found;
  throw new Failure('engine-missing', "Apple's container is not installed.", {
    fix: 'Install it, on Apple silicon with macOS 26 or later, or choose another runtime with --runtime.',
  });
}

function notWorking(stderr: string): Failure {
  return new Failure('engine-down', `Apple's container is not working: ${stderr.trim()}`, {
    fix: 'Run `container system start`, and check that `container list` works.',
  });
}
