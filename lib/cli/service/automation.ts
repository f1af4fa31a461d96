import type { Run } from '../../runs/run.ts';
import { AutomationDuty } from '../../service/automation-duty.ts';
import type { AutomationMethods } from '../../service/automation-protocol.ts';
import type { Resident } from '../../service/resident.ts';
import type { Settings } from '../../settings/table.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { warn } from '../../system/dialog.ts';
import { adviceOf } from '../../system/errors.ts';
import { hostedMethods } from '../hosted/methods.ts';

/** The methods for one command. `service run` has no duty to wake, since it looks for work by itself. */
export function automationMethods(resident: Resident, cleanup: Cleanup): AutomationMethods {
  return {
    ...hostedMethods(resident, cleanup),
    async lookForWork() {
      for (const duty of resident.duties) if (duty instanceof AutomationDuty) await duty.look();
    },
  };
}

/** For a service that started on demand. */
export function takeOnAutomation(resident: Resident, cleanup: Cleanup): void {
  resident.duties.add(new AutomationDuty(resident, { settings: configuredParallel, onRunEnded }, cleanup));
}

/** The service calls this, as its own caller, when a run of a trigger or saved monitor has ended for good. */
export function onRunEnded(run: Run): void {
  void run;
}

/** A faulty config.toml must not keep the triggers from firing. */
async function configuredParallel(): Promise<Settings> {
  const { configuredSettings } = await import('../../settings/configured.ts');
  return configuredSettings(undefined, (name) => name === 'parallel').catch((error: unknown) => {
    warn(adviceOf(error));
    return {};
  });
}
