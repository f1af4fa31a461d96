import { engineOutput } from '../../../engines/engine-command.ts';
import { COMPOSE_SERVICE } from '../../../engines/engine.ts';
import type { Volume } from '../../../engines/spec.ts';
import { addressPoolFailure } from '../../../link/address-pools.ts';
import { Failure } from '../../../system/errors.ts';
import { workspacePath } from '../../../system/paths.ts';
import { findOnPath, run } from '../../../system/processes.ts';
import type { Bind } from '../../../workspace/binds.ts';
import {
  asList,
  type ComposeTree,
  escaped,
  parseYaml,
  servicesOf,
  texts,
  treeOf,
  unescaped,
} from '../../devcontainer/compose-files.ts';
import { projectSources } from '../../devcontainer/layout.ts';
import type { Project } from '../../devcontainer/project.ts';
import { RAW_SOCKETS } from '../../devcontainer/seal.ts';
import { toolEnvironment } from '../../devcontainer/tool-environment.ts';
import { type CopyJob, machineName } from '../machine.ts';
import { TASK_LABEL } from '../traits.ts';
import type { Created, EngineSite } from './created.ts';
import { type CopyMounts, mountCopy, mountWorkspace, sharedMounts } from './mounts.ts';
import type { Recipe } from './recipe.ts';

const LIMIT_MS = 2 * 60 * 60_000;

/** Makes a Compose project of the task's own, which shares no name, port, volume or network with any other. */
export async function createCompose(
  site: EngineSite,
  job: CopyJob,
  project: Project,
  recipe: Recipe,
): Promise<Created> {
  const { args, variables } = recipe;
  const upAt = args.findLastIndex((word, index) => word === 'up' && args[index + 1] === '-d');
  const wanted = args.slice(upAt + 1).filter((word) => !word.startsWith('-'));
  const compose = async (words: string[], input = ''): Promise<string> => {
    const options = { cwd: project.folder, env: toolEnvironment(variables), input, timeoutMs: LIMIT_MS };
    const { status, stdout, stderr } = await run(findOnPath(recipe.program) ?? recipe.program, words, options);
    if (status === 0) return stdout;
    const usedUp = addressPoolFailure(stderr);
    if (usedUp) throw usedUp;
    throw new Failure('start-failed', `Compose failed for the task ${job.name}: ${stderr.trim().slice(-1500)}`, {
      fix: 'Correct the cause. A task has no file that git ignores, and no folder of this machine.',
    });
  };
  const [merged = {}] = parseYaml(
    'The output of Compose',
    await compose([...args.slice(0, upAt), 'config', ...wanted]),
  );

  const main = project.config.service ?? '';
  const expected = projectSources(project, variables).containerFolder ?? '/';
  const workspace = mountWorkspace(job, bindsOf(treeOf(treeOf(merged.services)[main]), merged), expected);
  const mounts = new Map(servicesOf(merged).map(([name, service]) => [name, mountCopy(job, bindsOf(service, merged))]));
  mounts.set(main, workspace);
  const model = modelOf(site, job, merged, { main, mounts });
  // The model goes on stdin and into no file, since it may hold the secrets of an `env_file`.
  const up = (...options: string[]): Promise<string> =>
    compose(
      [...(args[0] === 'compose' ? ['compose'] : []), '-p', machineName(job), '-f', '-', 'up', ...options],
      JSON.stringify(model),
    );
  // Compose would warn of a volume that another of its projects has made, so ours count as external.
  const names = new Set([...workspace.volumes, ...sharedMounts(job, site.isLocal).volumes].map(({ name }) => name));
  const ifMissing = site.engine.name === 'podman' ? ['--ignore'] : [];
  await Promise.all([...names].map((name) => engineOutput(site.engine.name, ['volume', 'create', ...ifMissing, name])));
  await up('--no-start');

  const stack = await site.engine.list(`${TASK_LABEL}=${job.source.id}`);
  const serviceOf = ({ labels }: (typeof stack)[number]): string => labels[COMPOSE_SERVICE] ?? '';
  return {
    ...workspace,
    id: stack.find((container) => serviceOf(container) === main)?.id ?? '',
    links: new Map(stack.map((container) => [container.id, mounts.get(serviceOf(container))?.links ?? []])),
    dropped: [...mounts.values()].flatMap(({ dropped }) => dropped),
    needsFilesFirst: true,
    start: async () => void (await up('--detach', '--no-recreate')),
  };
}

function modelOf(
  { isLocal }: EngineSite,
  job: CopyJob,
  merged: ComposeTree,
  { main, mounts }: { main: string; mounts: Map<string, CopyMounts> },
): ComposeTree {
  const shared = sharedMounts(job, isLocal);
  const ours = [...[...mounts.values()].flatMap(({ volumes }) => volumes), ...shared.volumes];
  const services = servicesOf(merged).map(([name, service]): [string, ComposeTree] => {
    const { container_name, ports, restart, develop, profiles, env_file, mac_address, ...kept } = service;
    const added = [...(mounts.get(name)?.volumes ?? []), ...(name === main ? shared.volumes : [])];
    const isKept = (volume: ComposeTree): boolean =>
      ['volume', 'tmpfs'].includes(String(volume.type)) &&
      !added.some(({ target }) => target === unescaped(volume.target));
    const binds = (name === main ? shared.binds : []).map(bindEntry);
    const decidesRaw = [service.cap_drop, service.cap_add].flatMap(texts).some((one) => RAW_SOCKETS.test(one));
    const isInline = (kind: string) => (entry: unknown) => !treeOf(treeOf(merged[kind])[sourceOf(entry)]).file;
    const changed = {
      // The images that the Dev Containers CLI has built are named for its project.
      image: service.image ?? `${String(merged.name)}-${name}`,
      labels: { ...treeOf(service.labels), [TASK_LABEL]: job.source.id },
      volumes: [...asList(service.volumes).map(treeOf).filter(isKept), ...added.map(volumeEntry), ...binds],
      volumes_from: texts(service.volumes_from).filter((source) => !source.startsWith('container:')),
      secrets: asList(service.secrets).filter(isInline('secrets')),
      configs: asList(service.configs).filter(isInline('configs')),
      cap_drop: [...texts(service.cap_drop), ...(job.isGated && !decidesRaw ? ['NET_RAW'] : [])],
      networks: service.networks && mapValues(service.networks, (at) => ({ aliases: treeOf(at).aliases })),
    };
    return [name, { ...kept, ...changed }];
  });
  return {
    services: Object.fromEntries(services),
    networks: mapValues(merged.networks, (network) => ({ internal: treeOf(network).internal })),
    volumes: {
      ...mapValues(merged.volumes, () => ({})),
      ...Object.fromEntries(ours.map(({ name }) => [name, { name, external: true }])),
    },
    ...Object.fromEntries(['secrets', 'configs'].map((kind) => [kind, merged[kind]])),
  };
}

/** A secret or a config that is a file is mounted like any other. */
function bindsOf(service: ComposeTree, merged: ComposeTree): Bind[] {
  const files = Object.entries({ secrets: '/run/secrets', configs: '/' }).flatMap(([kind, folder]) =>
    asList(service[kind]).flatMap((entry) => {
      const source = unescaped(treeOf(treeOf(merged[kind])[sourceOf(entry)]).file);
      return source
        ? { source, target: workspacePath(folder, unescaped(treeOf(entry).target) || sourceOf(entry)) }
        : [];
    }),
  );
  const binds = asList(service.volumes)
    .map(treeOf)
    .filter(({ type }) => type === 'bind');
  return [
    ...binds.map((bind) => ({
      source: unescaped(bind.source),
      target: unescaped(bind.target),
      isReadOnly: bind.read_only === true,
    })),
    ...files,
  ];
}

function sourceOf(entry: unknown): string {
  return texts(treeOf(entry).source ?? entry)[0] ?? '';
}

function volumeEntry({ name, target, isReadOnly }: Volume): ComposeTree {
  return { type: 'volume', source: name, target: escaped(target), read_only: isReadOnly, volume: { nocopy: true } };
}

function bindEntry({ source, target, isReadOnly }: Bind): ComposeTree {
  return { type: 'bind', source: escaped(source), target, read_only: isReadOnly };
}

function mapValues(mapping: unknown, change: (value: unknown) => unknown): ComposeTree {
  return Object.fromEntries(Object.entries(treeOf(mapping)).map(([name, value]) => [name, change(value)]));
}
