import path from 'node:path';
import type { Engine } from '../../engines/engine.ts';
import { mountOption } from '../../engines/spec.ts';
import type { Checkout } from '../../git/checkout.ts';
import { writeAtomically } from '../../system/files.ts';
import type { Bind } from '../../workspace/binds.ts';
import { type GitMode, gitMounts, isOwnGitMount, refuseExposure } from '../../workspace/git-mounts.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';
import { sharedCodexMount } from '../../workspace/shared-codex.ts';
import type { EngineAdditions } from './engine-wrapper.ts';
import { SHARED_GIT_LABEL } from './git-mode.ts';
import { composeFiles, defaultMountSource, projectSources } from './layout.ts';
import { bindOf, parseMount, parseVolume } from './mount-syntax.ts';
import type { Project } from './project.ts';
import { runOptions } from './run-arguments.ts';
import { substitute } from './variables.ts';
import { worktreeMount } from './worktree-folder.ts';

interface MountPlan extends EngineAdditions {
  /** Whether any container mounts the checkout's own git directory, which must then exist. */
  needsOwnGit: boolean;
}

interface MountRequest {
  /** `project.config` has its variables substituted. */
  project: Project;
  checkout: Checkout;
  mode: GitMode;
  /** Where the configuration expects the project in the container. */
  expected: string;
}

/** What to add to a project's containers, so that they hold its checkout and git works there. */
export async function planMounts(
  engine: Engine,
  { project: written, checkout, mode }: Omit<MountRequest, 'expected'>,
  localEnv: Record<string, string>,
): Promise<MountPlan> {
  const sources = projectSources(written, localEnv);
  const project = { ...written, config: substitute(written.config, sources) };
  const request = { project, checkout, mode, expected: path.posix.resolve('/', sources.containerFolder ?? '/') };
  if (project.config.dockerComposeFile !== undefined) return writeComposeOverride(engine, request, localEnv);
  const mounts = addedMounts(request, [workspaceBind(project), ...declaredBinds(project, project.folder)], true);
  const label = mode === 'shared' ? ['--label', `${SHARED_GIT_LABEL}=true`] : [];
  const runArgs = [...label, ...mounts.flatMap((mount) => ['--mount', mountOption(mount)])];
  return { runArgs, needsOwnGit: mounts.some(isOwnGitMount) };
}

function addedMounts(request: MountRequest, declared: Bind[], runsCodex: boolean): Bind[] {
  const { checkout, mode } = request;
  const isWorktree = checkout.gitDir !== checkout.common;
  const files = isWorktree ? worktreeMount(request, declared, runsCodex) : [];
  // Compose replaces a mount that has the same target.
  const mounts = [...declared.filter(({ target }) => path.posix.resolve('/', target) !== files[0]?.target), ...files];
  const forGit = gitMounts(checkout, mounts, mode);
  if (mode === 'own') refuseExposure(checkout, [...mounts, ...forGit]);
  // Worktrees' containers come and go, so they share one Codex.
  return [...files, ...forGit, ...(isWorktree && runsCodex ? [sharedCodexMount()] : [])];
}

function workspaceBind({ folder, config }: Project): Bind {
  if (config.workspaceMount !== undefined) return parseMount(config.workspaceMount, folder);
  const source = defaultMountSource(folder);
  return { source, target: path.posix.join('/workspaces', path.basename(source)) };
}

/** A relative source counts from `base`: the folder in which the engine's command runs, or Compose's project folder. */
function declaredBinds({ config }: Project, base: string): Bind[] {
  const mounts = (config.mounts ?? []).map((mount) =>
    typeof mount === 'string' ? parseMount(mount, base) : bindOf(mount.source, mount.target, false, base),
  );
  const options = runOptions(config, '--mount', '-v', '--volume').map(({ name, value = '' }) =>
    name === '--mount' ? parseMount(value, base) : parseVolume(value, base),
  );
  return [...mounts, ...options];
}

/** The project as Compose merges it or, failing that, each of its files. */
export async function composeModels(
  engine: Engine,
  project: Project,
  localEnv: Record<string, string>,
): Promise<Record<string, unknown>[]> {
  const merged = await (await import('./compose-needs.ts')).mergedModel(project, localEnv, engine.name);
  if (merged) return [merged];
  return (await import('./compose-files.ts'))
    .readComposeSources(composeFiles(project))
    .documents.map(({ tree }) => tree);
}

/** Covers every service, since any service that mounts the repository can run the project's code. */
async function writeComposeOverride(
  engine: Engine,
  request: MountRequest,
  localEnv: Record<string, string>,
): Promise<MountPlan> {
  const { project, mode } = request;
  const { asList, escaped, servicesOf, treeOf, unescaped } = await import('./compose-files.ts');
  const models = await composeModels(engine, project, localEnv);
  const base = path.dirname(composeFiles(project)[0] ?? '');
  const bindsOf = (service: unknown): Bind[] =>
    asList(treeOf(service).volumes).map((volume) => {
      const { source, target, read_only } = treeOf(volume);
      if (typeof volume === 'string') return parseVolume(volume, base);
      return bindOf(unescaped(source), unescaped(target), read_only === true, base);
    });
  const declared = new Map<string, Bind[]>([[project.config.service ?? '', declaredBinds(project, base)]]);
  for (const [name, service] of models.flatMap(servicesOf))
    declared.set(name, [...(declared.get(name) ?? []), ...bindsOf(service)]);
  const hasSelinux = (await engine.info?.())?.hasSelinux;
  const choosesLabel = (name: string): boolean =>
    /"label[=:]/.test(JSON.stringify([project.config, models.map((model) => treeOf(model.services)[name])]));
  const added = [...declared].map(([name, binds]) => {
    const mounts = addedMounts(request, binds, name === project.config.service);
    const volumes = mounts.map(({ source, target, isReadOnly }) => ({
      type: 'bind',
      source: escaped(source),
      target: escaped(target),
      read_only: isReadOnly,
    }));
    const labels = mode === 'shared' && name === project.config.service ? { [SHARED_GIT_LABEL]: 'true' } : undefined;
    // SELinux would close the project to a service that mounts it.
    const security_opt = hasSelinux && mounts.length > 0 && !choosesLabel(name) ? ['label=disable'] : undefined;
    return { name, mounts, service: { volumes, labels, security_opt } };
  });
  const changed = added.filter(({ mounts, service }) => mounts.length > 0 || service.labels);
  const services = Object.fromEntries(changed.map(({ name, service }) => [name, service]));
  const composeFile = path.join(workspaceStateFolder(project.key), 'git-mounts.compose.json');
  writeAtomically(composeFile, JSON.stringify({ version: models[0]?.version, services }));
  return { composeFiles: [composeFile], needsOwnGit: added.some(({ mounts }) => mounts.some(isOwnGitMount)) };
}
