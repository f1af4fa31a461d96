import { askEveryService } from '../control/connect.ts';
import { type CheckResult, ok, skipped } from '../runtimes/checks.ts';
import type { Settings } from '../settings/table.ts';
import { usesService } from '../settings/uses-service.ts';
import type { ServiceMethods } from './protocol.ts';

/** The service's line in `doctor`. It starts no service. */
export async function checkService(settings: Settings): Promise<CheckResult> {
  const running = await askEveryService<string, ServiceMethods>(async (service, { version, pid }) => {
    const sessions = await service.listSessions({});
    const turns = sessions.flatMap((session) => session.turns);
    return `${version} in process ${pid}, with ${counted(sessions, 'session')} and ${counted(turns, 'turn')}`;
  });
  if (running.length > 0) return ok(running.join('; '));
  return usesService(settings)
    ? ok('not running; it starts on demand')
    : skipped('turned off, so work ends with its command');
}

function counted({ length }: unknown[], noun: string): string {
  return `${length} ${noun}${length === 1 ? '' : 's'}`;
}
