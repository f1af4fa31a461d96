import { existsSync } from 'node:fs';
import { openQueue } from '../../runs/queue.ts';
import { installService, serviceManager } from '../../service/install.ts';
import { findServices } from '../../service/status.ts';
import { usesService } from '../../settings/uses-service.ts';
import { canAsk, note } from '../../system/dialog.ts';
import { usageFailure } from '../../system/errors.ts';
import type { Invocation } from '../command.ts';
import { agreeToEnd, turnsIn } from './stop.ts';
import { startService } from './summon.ts';

export async function start({ options }: Invocation): Promise<void> {
  if (!usesService(options))
    throw usageFailure('The service is turned off, by CI or by the setting `service`.', 'Add --service to start it.');
  await startService();
  note('The service is running. It exits when it has nothing to do.');
}

export async function install({ options, cleanup }: Invocation): Promise<void> {
  await agreeToEndInstalled();
  await installService(openQueue(cleanup).store, options.parallel ? ['--parallel', String(options.parallel)] : []);
}

export async function uninstall(): Promise<void> {
  const manager = serviceManager();
  if (!existsSync(manager.file)) return note('The service is not installed.');
  await agreeToEndInstalled();
  await manager.uninstall();
  note(`Removed ${manager.file}. Your triggers, monitors and runs are kept, and wait for the service's next start.`);
}

/** A script that restarts or removes the installed service is not held up. */
async function agreeToEndInstalled(): Promise<void> {
  if (!canAsk() || !existsSync(serviceManager().file)) return;
  const { services, scheduler } = await findServices();
  await agreeToEnd(turnsIn(services.filter(({ pid }) => pid === scheduler?.pid && scheduler.workspaceKey === null)));
}
