import { existsSync } from 'node:fs';
import type { Container, Engine } from '../../engines/engine.ts';
import { LABELS } from '../../engines/labels.ts';
import { closingOnFailure, withCloseStep } from '../../link/link.ts';
import { Failure } from '../../system/errors.ts';
import { workspacePath } from '../../system/paths.ts';
import type { GateSite } from '../../workspace/gate-site.ts';
import { gitAccessOf } from '../../workspace/git-access.ts';
import { recall, remember } from '../../workspace/memory.ts';
import type { OpenOptions, WorkspaceRequest } from '../../workspace/workspace.ts';
import { cannotGate, gateSiteOf, ONLY_DOCKER } from '../gate-site.ts';
import type { RuntimeTarget } from '../runtime.ts';
import { findManaged, labelsFor, managedLosses } from './container.ts';
import { imageOf } from './image-names.ts';
import { endTemporaryNetwork, rememberedSettings, settleIsolation } from './isolation.ts';
import { type LeasedContainer, refuseIfLeased, takeLease, withContainerLock } from './leases.ts';
import type { ManagedProject } from './project.ts';
import { mergeSettings } from './settings.ts';

/** `found` is the container that selection saw. It spares the first `open` a second search. */
export function managedTarget(
  engine: Engine,
  project: ManagedProject,
  { container: given, ...request }: WorkspaceRequest,
  found: Container | undefined,
): RuntimeTarget {
  const { key, name, folder } = project;
  const { git = 'own' } = request;

  const network = (): string | undefined => mergeSettings(rememberedSettings(key), given).network;
  const gateObstacle = async (): Promise<string | undefined> =>
    engine.networks ? engine.networks.obstacle(false) : ONLY_DOCKER;

  async function siteOf(container: Container): Promise<GateSite | undefined> {
    return network() === 'gate' && engine.networks ? gateSiteOf(engine, engine.networks, container) : undefined;
  }

  async function lease(options: OpenOptions): Promise<LeasedContainer> {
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
      // The lease comes before the look at the mark, because a replacement makes the mark and then looks for leases.
      const release = takeLease(project);
      if (!existsSync(project.startingMark)) return { container, release };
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
    mountedFolders: [folder],
    projectFolder: folder,
    // The settings are remembered apart, so that `resume` does not bring back older ones.
    request: { ...request, workspace: folder, runtime: engine.name },
    async open(options) {
      const obstacle = network() === 'gate' && (await gateObstacle());
      if (obstacle) throw cannotGate(name, obstacle);
      const { container, release } = await lease(options);
      const link = withCloseStep(engine.link(container.id, request.user), release);
      // The service outlives a failed open, so a lease that stayed would keep the container in use.
      const access = await closingOnFailure(link, async () => {
        const gitAccess = await gitAccessOf(container.binds, link);
        if (given && options.mayStart) settleIsolation(key, given);
        return { ...gitAccess, gate: await siteOf(container) };
      });
      return {
        link,
        containerId: container.id,
        execAs: { engine: engine.name, user: request.user },
        directory: workspacePath(project.directory, request.workdir ?? '.'),
        environment: {},
        environmentProbe: 'loginInteractiveShell',
        hostFolder: folder,
        ...access,
        async offerGate() {
          if ((given?.network ?? network()) !== undefined || (await gateObstacle())) return undefined;
          return () => remember(key, { container: mergeSettings(rememberedSettings(key), { network: 'gate' }) });
        },
      };
    },
    isGated: () => network() === 'gate',
    async stamp() {
      const settings = mergeSettings(recall(key).container, given);
      return JSON.stringify(labelsFor(project, settings, git, await engine.imageId(imageOf(settings))));
    },
    endRun: given && (() => endTemporaryNetwork(engine, project, given, git)),
    planRemoval: async () => (await import('./clean.ts')).removalOf(project),
    async planRebuild() {
      const container = await findManaged(engine, project);
      found = undefined;
      const isRunning = container?.state === 'running';
      if (isRunning) await withContainerLock(project, async () => refuseIfLeased(project));
      if (isRunning) await (await import('../devcontainer/replace.ts')).refuseIfInUse(engine, [container], name);
      return {
        losses: managedLosses(container),
        async run(options) {
          const { startManaged } = await import('./start.ts');
          (await startManaged(engine, project, { given, git, isRebuild: true }, options)).release();
        },
      };
    },
  };
}
