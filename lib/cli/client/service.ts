import type { Calls } from '../../control/channel.ts';
import type { ClientMethods } from '../../service/protocol.ts';
import { reachService, type ServiceChannel } from '../../service/reach.ts';
import type { Settings } from '../../settings/table.ts';
import { usesService } from '../../settings/uses-service.ts';
import { Cleanup } from '../../system/cleanup.ts';
import { warn } from '../../system/dialog.ts';
import { adviceOf, hasCode } from '../../system/errors.ts';

/** The service, unless the command is to do without it. A full disk may keep it from starting, but not the work. */
export async function serviceIfWanted(settings: Settings): Promise<ServiceChannel | undefined> {
  if (!usesService(settings)) return undefined;
  return reachService().catch((error: unknown) => {
    if (!hasCode(error, 'no-service', 'unwritable-file')) throw error;
    warn(`${adviceOf(error)}\nGoing on without the service, so this work ends with this command.`);
    return undefined;
  });
}

/** The service's own code, run in this process. */
export async function methodsInProcess(): Promise<Calls<ClientMethods>> {
  const { SessionPool } = await import('../../session/pool/pool.ts');
  const { clientMethods } = await import('../../service/client-methods.ts');
  const { localCommandsOf } = await import('../remory/in-tui.ts');
  const methods = clientMethods(
    { sessions: new SessionPool(0), pid: process.pid, cleanup: new Cleanup() },
    localCommandsOf,
  );
  return {
    ...methods,
    show: (notice) => Promise.resolve(methods.show(notice)),
    summarize: (status) => Promise.resolve().then(() => methods.summarize(status)),
  };
}
