import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Container, Engine } from '../../engines/engine.ts';
import { LABELS } from '../../engines/labels.ts';
import { findCheckout } from '../../git/checkout.ts';
import { identityOf } from '../../git/own-git.ts';
import type { ContainerSettings } from '../../settings/table.ts';
import { digestOf } from '../../system/digest.ts';
import { Failure } from '../../system/errors.ts';
import { workspacePath } from '../../system/paths.ts';
import { CONTAINER } from '../../workspace/abilities.ts';
import { gitAccessOf } from '../../workspace/git-access.ts';
import type { GitMode } from '../../workspace/git-mounts.ts';
import { recall } from '../../workspace/memory.ts';
import type { OpenOptions, Workspace, WorkspaceRequest, WorkspaceTarget } from '../../workspace/workspace.ts';
import { imageOf } from './image-names.ts';
import { refuseIfLeased, takeLease } from './leases.ts';
import type { ManagedProject } from './project.ts';
import { mergeSettings } from './settings.ts';

/** Raise it when containers are made differently, so that idle ones are made anew. */
const RECIPE_VERSION = 2;

/** A container, and the lease that keeps it from being replaced. */
export interface Held {
  container: Container;
  release: () => void;
}

export async function findManaged(engine: Engine, { folder }: ManagedProject): Promise<Container | undefined> {
  // Podman's filters cannot hold every path.
  const all = await engine.list(LABELS.folder);
  const found = all.filter(({ state, labels }) => state !== 'removing' && labels[LABELS.folder] === folder);
  return found.find(({ state }) => state === 'running') ?? found[0];
}

/** The labels that a container made now would have. */
export function labelsFor(
  { folder }: ManagedProject,
  settings: ContainerSettings,
  git: GitMode,
  imageId = '',
): Record<string, string> {
  const gitDir = findCheckout(folder)?.gitDir;
  return {
    [LABELS.folder]: folder,
    [LABELS.settings]: digestOf(git === 'own' ? settings : [settings, git]),
    // A folder that has become a repository, or another one, needs a git directory of its own.
    [LABELS.makeup]: digestOf([RECIPE_VERSION, imageId, gitDir && identityOf(gitDir)]),
  };
}

/** Exists while the container is being started or replaced. */
export function startingMark({ stateFolder }: ManagedProject): string {
  return path.join(stateFolder, 'starting');
}

/** The container that we make for a project with no devcontainer. `found` spares the first `open` a second search. */
export function managedTarget(
  engine: Engine,
  project: ManagedProject,
  { container: given, ...request }: WorkspaceRequest,
  found: Container | undefined,
): WorkspaceTarget {
  const { key, name, folder } = project;
  const { git = 'own' } = request;

  async function hold(options: OpenOptions): Promise<Held> {
    const remembered = recall(key).container;
    const settings = mergeSettings(remembered, given);
    const [container, imageId] = await Promise.all([
      found ?? findManaged(engine, project),
      engine.imageId(imageOf(settings)),
    ]);
    found = undefined;
    const wanted = labelsFor(project, settings, git, imageId);
    const compared = options.mayStart ? [LABELS.settings, LABELS.makeup] : [LABELS.settings];
    if (remembered && container?.state === 'running' && compared.every((at) => container.labels[at] === wanted[at])) {
      // In this order: whoever replaces it makes the mark, then looks for leases.
      const release = takeLease(project);
      if (!existsSync(startingMark(project))) return { container, release };
      release();
    }
    if (options.mayStart) return (await import('./start.ts')).startManaged(engine, project, { given, git }, options);
    throw new Failure('not-running', `The container of ${name} is not running with these settings.`, {
      fix: 'Run codex-devpod again to start it.',
    });
  }

  return {
    key,
    name,
    abilities: { ...CONTAINER, choosesMounts: true, takesContainerSettings: true },
    mountedFolders: [folder],
    // The settings are remembered apart, so that `resume` does not bring back older ones.
    request: { ...request, workspace: folder, runtime: engine.name },
    async open(options): Promise<Workspace> {
      const { container, release } = await hold(options);
      const link = engine.link(container.id, request.user);
      return {
        abilities: CONTAINER,
        link: { ...link, close: () => link.close().finally(release) },
        directory: workspacePath(project.directory, request.workdir ?? '.'),
        environment: {},
        environmentProbe: 'loginInteractiveShell',
        hostFolder: folder,
        ...(await gitAccessOf(container.binds, link)),
      };
    },
    async planRebuild() {
      const container = await findManaged(engine, project);
      found = undefined;
      const isRunning = container?.state === 'running';
      if (isRunning) refuseIfLeased(project);
      if (isRunning) await (await import('../devcontainer/replace.ts')).refuseIfInUse(engine, [container], name);
      return {
        // All else that it can write is in its mounts, which include its home.
        losses: isRunning ? ['Files in /tmp and /var/tmp', 'Running programs'] : [],
        async run(options) {
          const { startManaged } = await import('./start.ts');
          (await startManaged(engine, project, { given, git, isRebuild: true }, options)).release();
        },
      };
    },
  };
}
