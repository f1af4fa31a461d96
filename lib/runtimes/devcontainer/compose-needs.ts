import path from 'node:path';
import { digestOf } from '../../system/digest.ts';
import { hostPath, withHome } from '../../system/paths.ts';
import { shown } from '../../system/printable.ts';
import { findOnPath, run } from '../../system/processes.ts';
import type { Approval } from '../../workspace/approvals.ts';
import { buildContextPowers } from './build-context.ts';
import { asList, type ComposeTree, members, parseYaml, readComposeSources, texts, treeOf } from './compose-files.ts';
import { composeDefaultsFile, composeFiles } from './layout.ts';
import { hostPathPowers, type Needs, optionPower, runOptionPowers, volumePowers } from './powers.ts';
import type { Project } from './project.ts';
import { toolEnvironment } from './tool-environment.ts';

/** The keys of a service that stand for an option of `docker run`. */
const RUN_OPTIONS = {
  cap_add: '--cap-add',
  security_opt: '--security-opt',
  network_mode: '--network',
  pid: '--pid',
  ipc: '--ipc',
  uts: '--uts',
  userns_mode: '--userns',
  cgroup: '--cgroupns',
};
const POWERFUL_KEYS = [
  'devices',
  'device_cgroup_rules',
  'gpus',
  'runtime',
  'provider',
  'use_api_socket',
  'cgroup_parent',
];
const POWERFUL_BUILD_KEYS = ['ssh', 'privileged', 'entitlements', 'cache_to'];

/** What a project's Compose files ask of the host. `project.config` has its variables substituted. */
export async function composeNeeds(project: Project, localEnv: Record<string, string>, engine: string): Promise<Needs> {
  const { folder } = project;
  const files = composeFiles(project);
  const { documents, environmentFiles, variables, isComplete } = readComposeSources(
    files,
    composeDefaultsFile(project),
  );
  const powers = environmentFiles.flatMap((file) => hostPathPowers('read', file, folder));
  // Compose would fetch a remote include, and a variable in its address would leave the host unapproved.
  const merged = isComplete ? await mergedModel(project, localEnv, engine) : undefined;
  const models = merged ? [{ tree: merged, folder: path.dirname(files[0] ?? folder) }] : documents;
  powers.push(...models.flatMap((model) => modelPowers(model.tree, folder, model.folder)));
  if (!merged || environmentFiles.some((file) => file.includes('$')))
    powers.push({ kind: 'unchecked-compose', digest: digestOf(documents) });
  const services = documents.flatMap(({ tree }) => members(tree.services));
  return { variables, powers, ports: services.flatMap((service) => asList(service.ports).map(shown)) };
}

/** Compose's own view, with overrides merged and variables put in. Undefined if Compose is missing or fails. */
export async function mergedModel(
  project: Project,
  localEnv: Record<string, string>,
  engine: string,
): Promise<ComposeTree | undefined> {
  const defaults = texts(composeDefaultsFile(project)).flatMap((file) => ['--env-file', file]);
  const args = [...composeFiles(project).flatMap((file) => ['--file', file]), ...defaults, '--profile', '*', 'config'];
  const options = { cwd: project.folder, env: toolEnvironment(localEnv) };
  for (const [name = '', ...subcommand] of [[engine, 'compose'], ['docker-compose']]) {
    const command = findOnPath(name);
    const outcome = command ? await run(command, [...subcommand, ...args], options) : undefined;
    if (outcome?.status === 0) return parseYaml(`The output of ${name}`, outcome.stdout)[0];
  }
  return undefined;
}

function modelPowers(model: ComposeTree, folder: string, base: string): Approval[] {
  const reach = (verb: 'mount' | 'read', files: unknown): Approval[] =>
    texts(files).flatMap((file) => hostPathPowers(verb, withHome(file), folder, base));
  const volume = (entry: unknown): Approval[] => {
    if (typeof entry === 'string') return volumePowers(entry, folder, base);
    return treeOf(entry).type === 'bind' ? reach('mount', treeOf(entry).source) : [];
  };
  const build = (settings: ComposeTree): Approval[] => {
    const [context = '.'] = texts(settings.context);
    const dockerfiles = texts(settings.dockerfile).map((file) => hostPath(base, context, file));
    const extras = settings.additional_contexts;
    const others = texts(Object.values(treeOf(extras))).map((entry) => entry.replace(/^[^=/]*=/, ''));
    return [
      ...reach('read', [context, ...dockerfiles, ...others]),
      ...buildContextPowers(hostPath(base, context)),
      ...settingsUsed(settings, POWERFUL_BUILD_KEYS),
    ];
  };
  return [
    ...members(model.services).flatMap((service) => [
      ...isolationPowers(service, folder),
      ...asList(service.volumes).flatMap(volume),
      ...(service.build
        ? build(typeof service.build === 'string' ? { context: service.build } : treeOf(service.build))
        : []),
    ]),
    ...[...members(model.secrets), ...members(model.configs)].flatMap((entry) => reach('mount', entry.file)),
    // A volume's driver options can bind any host path, and a network may be the host's under another name.
    ...members(model.volumes).flatMap((entry) => settingsUsed(entry, ['driver_opts'])),
    ...members(model.networks).flatMap((entry) => (entry.name === 'host' ? optionPower('--network', 'host') : [])),
  ];
}

function isolationPowers(service: ComposeTree, folder: string): Approval[] {
  const hooks = [...asList(service.post_start), ...asList(service.pre_stop)].map(treeOf);
  const reserved = treeOf(treeOf(treeOf(service.deploy).resources).reservations);
  const borrowed = texts(service.volumes_from).filter((source) => source.startsWith('container:'));
  return [
    ...([service, ...hooks].some((owner) => owner.privileged) ? [optionPower('--privileged')] : []),
    ...Object.entries(RUN_OPTIONS).flatMap(([key, name]) =>
      texts(service[key]).flatMap((value) => runOptionPowers(name, value, folder)),
    ),
    ...borrowed.map((source) => optionPower('--volumes-from', source)),
    ...settingsUsed(service, POWERFUL_KEYS),
    ...settingsUsed(reserved, ['devices']),
  ];
}

function settingsUsed(owner: ComposeTree, keys: string[]): Approval[] {
  return keys.filter((key) => owner[key]).map((key) => ({ kind: 'compose-setting', key, value: owner[key] }));
}
