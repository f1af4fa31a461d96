import { existsSync } from 'node:fs';
import path from 'node:path';
import { DEVCONTAINER_ENGINES, firstReady } from '../../engines/engines.ts';
import { runReporting } from '../../link/reports.ts';
import { ENGINE_VARIABLES, harmlessVariables } from '../../link/route.ts';
import { unattended } from '../../system/dialog.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { shown } from '../../system/printable.ts';
import { findOnPath } from '../../system/processes.ts';
import type { ClusterWishes, Place } from '../../workspace/copy.ts';
import { podToolNamed } from '../devpod/tools.ts';
import { parseSshAddress } from '../ssh/address.ts';
import { TASK_LABEL } from './traits.ts';

const FORMS = 'ssh://HOST, tcp://HOST:PORT, unix:///SOCKET, context:NAME, k8s://[CONTEXT]/NAMESPACE or devpod:PROVIDER';
const PROBE = `command -v git >/dev/null && report git
docker version >/dev/null 2>&1 && report docker
case $folder in
  '') folder=\${XDG_STATE_HOME:-$HOME/.local/state}/codex-devpod/tasks-v1 ;;
  '~'*) folder=$HOME\${folder#?} ;;
esac
report folder "$folder"
until [ -e "$folder" ]; do folder=$(dirname "$folder"); done
if [ -d "$folder" ] && [ -w "$folder" ]; then report writable; fi`;

/** Finds the place that `--on` names, by default this machine's engine. It fails if the place cannot be reached. */
export async function findPlace(written: string | undefined, runtime: string, forPods: ClusterWishes): Promise<Place> {
  const name = written?.trim() ?? 'local';
  const [, scheme = '', rest = ''] = /^(\w+):(.*)$/s.exec(name) ?? [];
  const kind = scheme.toLowerCase();
  if (name.toLowerCase() === 'local') return ownEngine(runtime);
  if (kind === 'ssh') return sshPlace(name);
  if (kind === 'k8s' && rest.startsWith('//'))
    return (await import('../kubernetes/place.ts')).clusterPlace(rest.slice(2), forPods);
  if (kind === 'tcp' || kind === 'unix') return remoteEngine(name, { DOCKER_HOST: `${kind}:${rest}` });
  if (kind === 'context' && rest) return remoteEngine(name, { DOCKER_CONTEXT: rest });
  if (podToolNamed(kind)) return devpodPlace(kind, rest);
  throw usageFailure(`--on cannot be "${name}".`, `Give ${FORMS}.`);
}

async function ownEngine(runtime: string): Promise<Place> {
  if (podToolNamed(runtime)) return devpodPlace(runtime, '');
  const engines = Object.entries(DEVCONTAINER_ENGINES).filter(([name]) => runtime === 'auto' || runtime === name);
  if (engines.length === 0)
    throw usageFailure(
      `A task cannot use --runtime ${runtime}.`,
      'Choose docker or podman, or name a place with --on.',
    );
  const makers = engines.map(([, make]) => make);
  const fix = `Install one of them, or name a place with --on: ${FORMS}.`;
  const none = (): Failure => new Failure('no-runtime', 'Found no Docker or Podman to run the task with.', { fix });
  const engine = await firstReady(makers, (one) => one.list(`${TASK_LABEL}=none`), none);
  const isLocal = engine.address === '' || engine.address.startsWith('unix:');
  // A later `docker context use` must not lead to another engine.
  const pinned = engine.name === 'docker' &&
    (isLocal || engine.address.startsWith('ssh:')) && { DOCKER_HOST: engine.address };
  const name = isLocal ? 'local' : engine.address;
  const variables = { ...engineVariables(), ...pinned };
  return { name, kind: 'engine', engine: engine.name === 'podman' ? 'podman' : 'docker', variables, isLocal };
}

function remoteEngine(name: string, selection: Record<string, string>): Place {
  const { DOCKER_HOST, DOCKER_CONTEXT, ...others } = engineVariables();
  return { name, kind: 'engine', engine: 'docker', variables: { ...others, ...selection }, isLocal: false };
}

function engineVariables(): Record<string, string> {
  const { PATH, ...variables } = harmlessVariables(ENGINE_VARIABLES);
  return variables;
}

/** The service signs in later, when nobody can type a password. So this signs in without one too. */
async function sshPlace(address: string): Promise<Place> {
  const parts = parseSshAddress(address);
  const { user, host, port } = parts;
  // A slash after the host names no folder.
  const directory = parts.directory === '/' ? undefined : parts.directory;
  const link = await unattended(async () => (await import('../../link/ssh-link.ts')).sshLink(parts));
  const { reports } = await runReporting(link, { text: PROBE, variables: { folder: directory ?? '' } }).finally(() =>
    link.close(),
  );
  const name = `ssh://${user ? `${user}@` : ''}${host.includes(':') ? `[${host}]` : host}${port ? `:${port}` : ''}`;
  if ('docker' in reports && directory === undefined) {
    if (findOnPath('docker')) return remoteEngine(name, { DOCKER_HOST: name });
    throw new Failure('engine-missing', `A container on ${host} needs the \`docker\` command on this machine too.`, {
      fix: 'Install it. It needs no engine here.',
    });
  }
  if (!('git' in reports))
    throw new Failure('no-git', `${host} has no git, which a task needs outside a container.`, {
      fix: `Install git there, or ${directory ? 'leave out the folder to use' : 'let your account use'} Docker there.`,
    });
  const folder = path.posix.resolve('/', reports.folder ?? '');
  if (!('writable' in reports))
    throw new Failure('no-place', `Your account on ${host} cannot make folders in ${shown(folder)}.`, {
      fix: 'Name another folder, as in ssh://HOST/~/tasks.',
    });
  return { name: directory ? name + folder : name, kind: 'account', address: name, folder };
}

async function devpodPlace(toolName: string, named: string): Promise<Place> {
  const { devpodSettings } = await import('../devpod/settings.ts');
  const { tool, contextFolder, defaultProvider = '' } = await devpodSettings(podToolNamed(toolName));
  if (!findOnPath(tool.name))
    throw new Failure('no-devpod', `${tool.title} is not installed.`, { fix: `Install it: ${tool.site}` });
  const provider = named.toLowerCase() || defaultProvider;
  if (!/^[\w.-]+$/.test(provider) || !existsSync(path.join(contextFolder, 'providers', provider, 'provider.json'))) {
    throw new Failure('no-place', `${tool.title} has no provider "${provider}".`, {
      fix: `Run \`${tool.name} provider list\` for those that it has.`,
    });
  }
  return { name: `${tool.name}:${provider}`, kind: 'devpod', tool: tool.name, provider };
}
