import type { Engine } from '../../engines/engine.ts';
import { LABELS } from '../../engines/labels.ts';
import type { ContainerSettings } from '../../settings/table.ts';
import { note } from '../../system/dialog.ts';
import { answersKey, recall, remember } from '../../workspace/memory.ts';
import type { WorkspaceRequest, WorkspaceTarget } from '../../workspace/workspace.ts';
import { leaseHolders } from './leases.ts';
import type { ManagedProject } from './project.ts';
import { mergeSettings } from './settings.ts';
import { findManaged, labelsFor } from './target.ts';

type Boundary = 'network' | 'seccomp' | 'gpus';

/** A worktree starts with the settings of its main checkout. */
export function rememberedSettings(key: string): ContainerSettings | undefined {
  return recall(key).container ?? recall(answersKey(key)).container;
}

/** What later runs get. A setting that may loosen the isolation is among them only with `--remember`. */
export function lastingSettings(key: string, given: ContainerSettings | undefined): ContainerSettings {
  const remembered = rememberedSettings(key) ?? {};
  const restored = forOneRun(remembered, given).map((name) => [name, remembered[name]] as const);
  return mergeSettings(remembered, { ...given, ...Object.fromEntries(restored) });
}

/** For a run that has its container: stores what `--remember` asks for, or says what lasts only for this run. */
export function settleIsolation(key: string, given: ContainerSettings): void {
  if (given.remember) return remember(key, { container: lastingSettings(key, given) });
  const options = forOneRun(rememberedSettings(key) ?? {}, given).map((name) => `--${name} ${given[name]}`);
  if (options.length > 0) note(`Using ${options.join(' and ')} for this run only. Add --remember to keep that.`);
}

/** Says what lasts one run. A container that was lent a network goes when the run ends, with all that still runs in it. */
export function withIsolationOfOneRun(
  target: WorkspaceTarget,
  engine: Engine,
  project: ManagedProject,
  { container: given, git = 'own' }: WorkspaceRequest,
): WorkspaceTarget {
  if (!given) return target;
  return {
    ...target,
    async open(options) {
      const workspace = await target.open(options);
      if (options.mayStart) settleIsolation(project.key, given);
      return workspace;
    },
    async endRun() {
      const remembered = rememberedSettings(project.key) ?? {};
      if (!forOneRun(remembered, given).includes('network')) return;
      const lent = labelsFor(project, mergeSettings(remembered, given), git)[LABELS.settings];
      const { withContainerLock } = await import('./start.ts');
      await withContainerLock(project, async () => {
        const container = await findManaged(engine, project);
        if (container && container.labels[LABELS.settings] === lent && leaseHolders(project).length === 0)
          await engine.remove(container.id);
      });
    },
  };
}

function forOneRun(remembered: ContainerSettings, given: ContainerSettings | undefined): Boundary[] {
  if (given?.remember) return [];
  const wanted = mergeSettings(remembered, given);
  const mayLoosen: Record<Boundary, boolean> = {
    // A named network may be an internal one, so leaving it counts, and choosing a first one does not.
    network: remembered.network !== undefined && wanted.network !== 'none',
    // Two profiles cannot be ranked.
    seccomp: true,
    gpus: wanted.gpus !== undefined,
  };
  return (Object.keys(mayLoosen) as Boundary[]).filter((name) => mayLoosen[name] && wanted[name] !== remembered[name]);
}
