import { existsSync } from 'node:fs';
import { installService, serviceManager } from '../../service/install.ts';
import { openQueue } from '../../session/worker.ts';
import { note } from '../../system/dialog.ts';
import type { Invocation } from '../command.ts';
import { withScope } from '../signals.ts';

export function install({ options }: Invocation): Promise<number> {
  return withScope(async ({ cleanup }) => {
    await installService(openQueue(cleanup).store, options.parallel ? ['--parallel', String(options.parallel)] : []);
    return 0;
  });
}

export async function uninstall(): Promise<number> {
  const manager = serviceManager();
  if (existsSync(manager.file)) {
    await manager.uninstall();
    note(`Removed ${manager.file}. Your triggers, monitors and runs are kept.`);
  } else note('The service is not installed.');
  return 0;
}
