import path from 'node:path';
import { ignoredAmong } from '../../monitor/ignored.ts';
import type { MonitorPlan } from '../../monitor/plan.ts';
import { taskLaunchOf } from '../../session/launch.ts';
import { Failure } from '../../system/errors.ts';
import { isWithin } from '../../system/paths.ts';
import { findStart } from '../../tasks/create.ts';
import { requireCheckout } from '../../tasks/plan.ts';
import { type CommandLine, specOf } from '../command.ts';
import { wishesOf } from '../task/wishes.ts';
import { monitorSettingsOf } from './settings.ts';

/** The plan of a monitor that starts tasks. They take uncommitted work along, since the changed file is such work. */
export async function taskPlanOf(line: CommandLine): Promise<MonitorPlan> {
  const { options } = line;
  const settings = monitorSettingsOf(options);
  const { folder, timeoutMs, contentBytes } = settings;
  const wishes = wishesOf({ uncommitted: options.from === undefined, ...options });
  const launch = await taskLaunchOf(specOf(line), { ...wishes, timeoutMs });
  const project = launch.request.workspace ?? '';
  const checkout = requireCheckout(project);
  await findStart(checkout, wishes.from);
  if (!isWithin(checkout.top, folder))
    throw new Failure('unseen-folder', `A task has a copy of ${checkout.top}, and ${folder} is not in it.`, {
      fix: 'Watch a folder of the repository, or name its repository with -w.',
    });
  const below = path.relative(checkout.top, folder);
  if (contentBytes === 0 && below !== '' && (await ignoredAmong(checkout.top, [below])).size > 0)
    throw new Failure('unseen-folder', `Git ignores ${folder}, so a task's copy would not have its files.`, {
      fix: 'Put their text in the prompt with --watch-include-content, or take the folder out of .gitignore.',
    });
  return { ...settings, launch, directory: path.relative(project, folder) || '.' };
}
