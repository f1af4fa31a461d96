import type { Launch, TaskPlan } from '../../runs/run.ts';
import { taskLaunchOf } from '../../session/launch.ts';
import type { SessionSpec } from '../../session/spec.ts';
import type { Settings } from '../../settings/table.ts';
import { usageFailure } from '../../system/errors.ts';
import { findStart } from '../../tasks/create.ts';
import { requireCheckout } from '../../tasks/plan.ts';
import type { CommandLine } from '../command.ts';
import { wishesOf } from '../task/wishes.ts';

type Options = CommandLine['options'];

/** The launch of a trigger that starts tasks. It names its branch, so that a later `git switch` does not move it. */
export async function triggerTaskLaunchOf(spec: SessionSpec, options: Options): Promise<Launch> {
  // The trigger's own timeout bounds its tasks, and can change without the launch.
  const launch = await taskLaunchOf(spec, wishesOf({ ...options, timeout: undefined }));
  const { tasks, request } = launch;
  const { branch } = await findStart(requireCheckout(request.workspace ?? ''), tasks.from);
  if (tasks.from !== undefined || tasks.carriesUncommitted) return launch;
  if (branch === undefined)
    throw usageFailure('No branch is checked out for the tasks to start from.', 'Name one with --from.');
  return { ...launch, tasks: { ...tasks, from: `refs/heads/${branch}` } };
}

/** The task options that an edit keeps, beside those that it gives. Another workspace has other branches. */
export function editedTaskOptions({ tasks }: Launch, options: Options, isMoved: boolean): Options {
  if (!tasks) return options;
  const { from, carriesUncommitted, attempts, check, place } = tasks;
  const isRestarted = options.from !== undefined || options.uncommitted === true;
  const keepsCheck = options['check-command'] !== '';
  return {
    ...(!isRestarted && { from: isMoved ? undefined : from, uncommitted: carriesUncommitted }),
    ...(keepsCheck && { 'check-retries': check?.retries }),
    attempts,
    on: writtenPlace(place),
    ...options,
    'check-command': keepsCheck ? (options['check-command'] ?? check?.command) : undefined,
  };
}

/** The settings that lead to a task launch's engine and network again. A new place is asked about anew. */
export function placeSettingsOf({ tasks, request }: Launch, { on }: Options): Settings {
  if (!tasks || on !== undefined) return {};
  const { place, isGated } = tasks;
  return {
    ...(place.kind === 'engine' && { runtime: place.engine }),
    ...(place.kind === 'cluster' && { 'pod-registry': place.registry, 'pod-template': place.templateFile }),
    ...(!isGated && request.container?.network === undefined && { network: 'default' }),
  };
}

function writtenPlace(place: TaskPlan['place']): string | undefined {
  if (place.kind === 'account') return place.address + place.folder.replaceAll('%', '%25');
  return place.name === 'local' ? undefined : place.name;
}
