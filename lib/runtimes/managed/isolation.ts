import type { Engine } from '../../engines/engine.ts';
import { LABELS } from '../../engines/labels.ts';
import type { ContainerSettings } from '../../settings/table.ts';
import { forbidReuse } from '../../system/caller.ts';
import { note } from '../../system/dialog.ts';
import type { GitMode } from '../../workspace/git-mounts.ts';
import { answersKey, recall, remember } from '../../workspace/memory.ts';
import { findManaged, labelsFor } from './container.ts';
import { leaseHolders, withLockAtClose } from './leases.ts';
import type { ManagedProject } from './project.ts';
import { mergeSettings } from './settings.ts';

type IsolationSetting = 'network' | 'seccomp' | 'gpus';

/** A worktree starts with the settings of its main checkout. */
export function rememberedSettings(key: string): ContainerSettings | undefined {
  return recall(key).container ?? recall(answersKey(key)).container;
}

/** The settings that later runs get. A setting that may loosen the isolation is among them only with `--remember`. */
export function lastingSettings(key: string, given: ContainerSettings | undefined): ContainerSettings {
  const remembered = rememberedSettings(key) ?? {};
  const restored = forOneRun(remembered, given).map((name) => [name, remembered[name]] as const);
  return mergeSettings(remembered, { ...given, ...Object.fromEntries(restored) });
}

/** Once a run has its container, this stores what `--remember` asks for, or says what lasts only for this run. */
export function settleIsolation(key: string, given: ContainerSettings): void {
  if (given.remember) return remember(key, { container: lastingSettings(key, given) });
  const options = forOneRun(rememberedSettings(key) ?? {}, given).map((name) => `--${name} ${given[name]}`);
  if (options.length === 0) return;
  forbidReuse();
  note(`Using ${options.join(' and ')} for this run only. Add --remember to keep that.`);
}

/** A container that got a network for one run is removed when the run ends, with all that still runs in it. */
export async function endTemporaryNetwork(
  engine: Engine,
  project: ManagedProject,
  given: ContainerSettings,
  git: GitMode,
): Promise<void> {
  const remembered = rememberedSettings(project.key) ?? {};
  if (!forOneRun(remembered, given).includes('network')) return;
  const temporary = labelsFor(project, mergeSettings(remembered, given), git)[LABELS.settings];
  await withLockAtClose(project, async () => {
    const container = await findManaged(engine, project);
    if (container && container.labels[LABELS.settings] === temporary && leaseHolders(project).length === 0)
      await engine.remove(container.id);
  });
}

/** The given settings that may loosen the remembered isolation, and so apply to this run only. */
function forOneRun(remembered: ContainerSettings, given: ContainerSettings | undefined): IsolationSetting[] {
  if (given?.remember) return [];
  const wanted = mergeSettings(remembered, given);
  const mayLoosen: Record<IsolationSetting, boolean> = {
    // A named network may be an internal one, so leaving it counts, and choosing a first one does not.
    network: remembered.network !== undefined && wanted.network !== 'none',
    // Any change counts, since we cannot tell which of two profiles is stricter.
    seccomp: true,
    gpus: wanted.gpus !== undefined,
  };
  return (Object.keys(mayLoosen) as IsolationSetting[]).filter(
    (name) => mayLoosen[name] && wanted[name] !== remembered[name],
  );
}
