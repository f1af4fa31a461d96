import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineService } from '../../service/definition.ts';
import { launchd } from '../../service/launchd.ts';
import type { ServiceManager } from '../../service/manager.ts';
import { enableLingering, isLingering, systemd } from '../../service/systemd.ts';
import { openQueue } from '../../session/worker.ts';
import { canAsk, confirm, note, warn } from '../../system/dialog.ts';
import { Failure, messageOf } from '../../system/errors.ts';
import { liveService } from '../../triggers/presence.ts';
import type { Invocation } from '../command.ts';
import { withScope } from '../signals.ts';

const START_LIMIT_MS = 30_000;
export const LINGER_ADVICE = 'It stops when you log out. To keep it running, run: loginctl enable-linger';

export function serviceManager(): ServiceManager {
  return process.platform === 'darwin' ? launchd() : systemd();
}

export function install({ options }: Invocation): Promise<number> {
  return withScope(async ({ cleanup }) => {
    const { store } = openQueue(cleanup);
    const manager = serviceManager();
    const { withheld, ...definition } = defineService(options.parallel ? ['--parallel', options.parallel] : []);
    await manager.install(definition);
    if (withheld.length > 0) warn(`Not keeping ${withheld.join(', ')} in ${manager.file}: that would store a secret.`);
    for (const end = performance.now() + START_LIMIT_MS; !liveService(store); await sleep(100)) {
      if (performance.now() < end) continue;
      throw new Failure('service-silent', `Wrote ${manager.file}, but the service has not started.`, {
        fix: `See why with: ${manager.logs}`,
      });
    }
    note(`Wrote ${manager.file}, and the service is running. For its log, run: ${manager.logs}`);
    if (process.platform === 'linux') await offerLingering(options.yes ?? false);
    return 0;
  });
}

export async function uninstall(): Promise<number> {
  const manager = serviceManager();
  const isInstalled = existsSync(manager.file);
  if (isInstalled) await manager.uninstall();
  note(
    isInstalled
      ? `Removed ${manager.file}. Your triggers, monitors and runs are kept.`
      : 'The service is not installed.',
  );
  return 0;
}

async function offerLingering(yes: boolean): Promise<void> {
  if (await isLingering()) return;
  const isWanted = yes || (canAsk() && (await confirm('Keep your user services running while you are logged out?')));
  if (!isWanted) return warn(LINGER_ADVICE);
  await enableLingering().then(
    () => note('Enabled lingering, so that it also runs while you are logged out.'),
    (error: unknown) => warn(`${messageOf(error)}\n${LINGER_ADVICE}`),
  );
}
