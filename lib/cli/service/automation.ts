import { lendVariables } from '../../runs/variables.ts';
import { Worker } from '../../runs/worker.ts';
import { AutomationDuty } from '../../service/automation-duty.ts';
import type { AutomationMethods } from '../../service/automation-protocol.ts';
import { notifyOfRun, type RunNews } from '../../service/desktop.ts';
import type { Resident } from '../../service/resident.ts';
import { TaskDuty } from '../../service/task-duty.ts';
import type { Settings } from '../../settings/table.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { warn } from '../../system/dialog.ts';
import { adviceOf } from '../../system/errors.ts';
import { hostedMethods } from '../hosted/methods.ts';

/** Gives a service that has started its automation until `cleanup` runs. The result makes one command's methods. */
export function addAutomation(resident: Resident, cleanup: Cleanup): (command: Cleanup) => AutomationMethods {
  // `service run` is the scheduler at all times, so it needs no duty.
  const duty = resident.isOnDemand
    ? new AutomationDuty(resident, { settings: serviceSettings, onNews }, cleanup)
    : undefined;
  if (duty) resident.duties.add(duty);
  let isEnding = false;
  cleanup.add(() => (isEnding = true));
  resident.duties.add(new TaskDuty(cleanup));
  const lookForWork = async (): Promise<void> => {
    await duty?.look();
    Worker.wakeAll();
  };
  return (command) => ({ ...hostedMethods(resident, command, () => isEnding), lookForWork, lendVariables });
}

/** The service calls this, as its own caller, when one of its runs has news for the user. */
export function onNews(news: RunNews): void {
  void serviceSettings().then(({ notify }) => (notify === false ? undefined : notifyOfRun(news)));
}

/** A faulty config.toml must not keep the triggers from firing. */
async function serviceSettings(): Promise<Settings> {
  const { configuredSettings } = await import('../../settings/configured.ts');
  return configuredSettings(undefined, (name) => name === 'parallel' || name === 'notify').catch((error: unknown) => {
    warn(adviceOf(error));
    return {};
  });
}
