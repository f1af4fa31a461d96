import { existsSync } from 'node:fs';
import { installService, serviceManager } from '../../service/install.ts';
import { openQueue } from '../../session/worker.ts';
import { note } from '../../system/dialog.ts';
import type { Invocation } from '../command.ts';

export async function install({ options, cleanup }: Invocation): Promise<void> {
  await installService(openQueue(cleanup).store, options.parallel ? ['--parallel', String(options.parallel)] : []);
}

export async function uninstall(): Promise<void> {
  const manager = serviceManager();
  if (existsSync(manager.file)) {
    await manager.uninstall();
    note(`Removed ${manager.file}. Your triggers, monitors and runs are kept.`);
  } else note('The service is not installed.');
}
