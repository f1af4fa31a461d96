import type { Store } from '../store/database.ts';
import { note, warn } from '../system/dialog.ts';
import { Failure } from '../system/errors.ts';
import { poll } from '../system/poll.ts';
import { liveService } from '../triggers/presence.ts';
import { defineService } from './definition.ts';
import { launchd } from './launchd.ts';
import type { ServiceManager } from './manager.ts';
import { offerLingering, systemd } from './systemd.ts';

const START_LIMIT_MS = 30_000;

export function serviceManager(): ServiceManager {
  return process.platform === 'darwin' ? launchd() : systemd();
}

/** Has the system's service manager run `service run` with `args`, and waits until the service is running. */
export async function installService(store: Store, args: string[]): Promise<void> {
  const manager = serviceManager();
  const { withheld, ...definition } = defineService(args);
  await manager.install(definition);
  if (withheld.length > 0) warn(`Not keeping ${withheld.join(', ')} in ${manager.file}: that would store a secret.`);
  if (!(await poll(() => liveService(store), { limitMs: START_LIMIT_MS, everyMs: 100 }))) {
    throw new Failure('service-silent', `Wrote ${manager.file}, but the service has not started.`, {
      fix: `See why with: ${manager.logs}`,
    });
  }
  note(`Wrote ${manager.file}, and the service is running. For its log, run: ${manager.logs}`);
  if (process.platform === 'linux') await offerLingering();
}
