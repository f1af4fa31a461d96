import { existsSync } from 'node:fs';
import path from 'node:path';
import type { MonitorSettings } from '../../monitor/plan.ts';
import { promptFor } from '../../monitor/prompt.ts';
import { WatchScope } from '../../monitor/scope.ts';
import { launchOf } from '../../session/launch.ts';
import { warn } from '../../system/dialog.ts';
import { usageFailure } from '../../system/errors.ts';
import { inspect } from '../../system/no-links.ts';
import { isWithin } from '../../system/paths.ts';
import { printable } from '../../system/printable.ts';
import { type Invocation, specOf } from '../command.ts';
import { wantsTasks } from '../hosted/tasks.ts';
import { printAsIs } from '../output.ts';
import { planOf } from './plan.ts';
import { inRealFolder } from './settings.ts';
import { taskPlanOf } from './task-plan.ts';

export async function printPrompt(invocation: Invocation, settings: MonitorSettings): Promise<void> {
  const { folder } = settings;
  const [given = ''] = invocation.operands;
  const whole = inRealFolder(existsSync(given) ? given : path.resolve(folder, given));
  const stats = inspect(whole);
  if (!isWithin(folder, whole) || !stats?.isFile())
    throw usageFailure(`${whole} is not a file in ${folder}.`, 'Name a file in the watched folder.');
  const file = path.relative(folder, whole);
  if (!new WatchScope(settings.globs).includes(file))
    warn(`${file} is left out by the globs, so it would start no run.`);
  const plan = wantsTasks(invocation.options)
    ? await taskPlanOf(invocation)
    : await planOf(invocation.options, await launchOf(specOf(invocation)));
  const prompt = promptFor(plan, [{ action: 'created', file, at: stats.ctimeMs }]);
  printAsIs(process.stdout.isTTY ? printable(prompt) : prompt);
}
