import { lendVariables } from '../../runs/variables.ts';
import type { Worker } from '../../runs/worker.ts';
import type { Settings } from '../../settings/table.ts';
import { usesService } from '../../settings/uses-service.ts';
import { warn } from '../../system/dialog.ts';
import { adviceOf, usageFailure } from '../../system/errors.ts';
import { startedBy } from '../../tasks/started.ts';
import { Tasks } from '../../tasks/tasks.ts';
import { taskKey } from '../../workspace/keys.ts';
import { type CommandLine, typedName } from '../command.ts';
import { startService } from '../service/summon.ts';
import { TASK_OPTIONS } from '../task/wishes.ts';

const WAITING = 'The task is stored, and starts with the next service.';

/** Whether a command line asks for tasks, which each of their options implies. Undefined if it does not say. */
export function wantsTasks(options: CommandLine['options']): boolean | undefined {
  const given = TASK_OPTIONS.find((name) => options[name] !== undefined);
  if (given && options.task === false)
    throw usageFailure(`--${typedName(given)} does not go with --no-task.`, 'Leave one of them out.');
  return given ? true : options.task;
}

export function requireService(settings: Settings): void {
  if (usesService(settings)) return;
  throw usageFailure(
    'A task runs in the service, which is turned off here.',
    'Add --service, which also holds where CI is set.',
  );
}

/** Has the service take up the tasks that this worker's runs start, with the command's variables as its runs have. */
export function handOverTasks(worker: Worker, settings: Settings): void {
  worker.on('ended', (run) => {
    const names = startedBy(run);
    if (names.length === 0) return;
    const tasks = new Tasks(worker.queue.store);
    lendVariables(names.flatMap((name) => tasks.named(name)).map(({ id }) => taskKey(id)));
    if (usesService(settings)) wakeService();
    else warn(`${WAITING} Run \`codex-devpod service start\`.`);
  });
}

/** By itself, the service looks for new tasks only once a second. */
export function wakeService(): void {
  startService().catch((error: unknown) => warn(`${WAITING} ${adviceOf(error)}`));
}
