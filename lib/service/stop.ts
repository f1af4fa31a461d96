import { existsSync } from 'node:fs';
import { servicePath } from '../control/addresses.ts';
import { isRunning, type ProcessRecord } from '../store/owners.ts';
import { warn } from '../system/dialog.ts';
import { Failure, messageOf } from '../system/errors.ts';
import { peek, writeAtomically } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { poll } from '../system/poll.ts';
import type { ServiceManager } from './manager.ts';

const LIMITS_MS = { answering: 30_000, silent: 3000, killed: 10_000 };

/** Changes with each `service stop`. A command can thus tell a service that was ended by force from one that crashed. */
export function stopMark(): string | undefined {
  return peek(servicePath('stopped'))?.toString();
}

/** Ends these services, and has the manager leave an installed one stopped until the next login. */
export async function stopServices(
  services: (ProcessRecord & { isSilent: boolean })[],
  manager: ServiceManager,
): Promise<void> {
  if (services.length > 0) ifPossible(() => writeAtomically(servicePath('stopped'), `${Date.now()} ${process.pid}`));
  const stopping =
    existsSync(manager.file) &&
    manager.stop().catch((error: unknown) => warn(`The installed service may start again. ${messageOf(error)}`));
  await Promise.all([stopping, ...services.map((service) => endProcess(service, service.isSilent))]);
}

/** On SIGTERM a service ends its sessions on both sides. After SIGKILL their processes end by themselves. */
async function endProcess(service: ProcessRecord, isSilent: boolean): Promise<void> {
  const hasEndedAfter = (signals: NodeJS.Signals[], limitMs: number): Promise<boolean | undefined> => {
    for (const signal of signals) if (isRunning(service)) ifPossible(() => process.kill(service.pid, signal));
    return poll(() => !isRunning(service), { limitMs, everyMs: 20 });
  };
  if (await hasEndedAfter(['SIGTERM', 'SIGCONT'], isSilent ? LIMITS_MS.silent : LIMITS_MS.answering)) return;
  warn(`The service, process ${service.pid}, did not end when asked, so it is killed.`);
  if (await hasEndedAfter(['SIGKILL'], LIMITS_MS.killed)) return;
  throw new Failure('service-silent', `The service, process ${service.pid}, cannot be ended.`, {
    fix: 'It may be waiting for a disk or a network file system. Try again once that answers.',
  });
}
