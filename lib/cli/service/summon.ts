import { existsSync } from 'node:fs';
import type { Calls, Channel } from '../../control/channel.ts';
import type { Launch } from '../../runs/run.ts';
import type { AllMethods } from '../../service/automation-protocol.ts';
import { serviceManager } from '../../service/install.ts';
import { reachService } from '../../service/reach.ts';
import type { Settings } from '../../settings/table.ts';
import { usesService } from '../../settings/uses-service.ts';
import type { Store } from '../../store/database.ts';
import { withDeadline } from '../../system/deadline.ts';
import { note, warn } from '../../system/dialog.ts';
import { adviceOf, Failure } from '../../system/errors.ts';
import { liveOnDemand, liveService } from '../../triggers/presence.ts';

const LOOK_LIMIT_MS = 60_000;

/** Starts the service if there is none, and has it take on what is stored. `store` runs first, with the service's methods. */
export async function startService(store?: (service: Calls<AllMethods>) => Promise<unknown> | void): Promise<void> {
  const service = (await reachService()) as Channel<AllMethods>;
  const late = (): Failure =>
    new Failure('service-silent', 'The service does not answer.', { fix: 'End it with `codex-devpod service stop`.' });
  try {
    await store?.(service.peer);
    await withDeadline(service.peer.lookForWork(), LOOK_LIMIT_MS, late);
  } finally {
    service.close();
  }
}

/** Whether a service will do the work that was just stored. That stays stored, so a failure here is only a warning. */
export async function summonService(store: Store, settings: Settings): Promise<boolean> {
  if (!liveService(store) && usesService(settings))
    await startService().catch((error: unknown) => warn(adviceOf(error)));
  return (liveService(store) ?? liveOnDemand(store)) !== undefined;
}

export function mentionInstall(store: Store): void {
  if (liveService(store) || existsSync(serviceManager().file)) return;
  note('The service is running, but does not start at login. For that, run `codex-devpod service install`.');
}

/** A launch stores no secret, so its runs in the service lack some of what this command's check had. */
export function warnOfMissingVariables(
  { settings: { forward = [] }, variables = {} }: Launch,
  keyVariable: string | undefined,
): void {
  const borrowed = forward.flatMap((list) => list.split(',')).filter((what) => /^(env:|ssh-agent$)/.test(what));
  const withheld = Object.keys(variables).filter((name) => variables[name] === null);
  const advice = 'Only `service run`, by hand or installed, can be given that.';
  if (borrowed.length > 0)
    warn(`--forward ${borrowed.join(', ')} is taken from the service's environment, not from this shell's. ${advice}`);
  if (keyVariable) warn(`The model's key is taken from ${keyVariable} in the service's environment. ${advice}`);
  if (withheld.length > 0) warn(`Not keeping ${withheld.join(', ')}: that would store a secret. ${advice}`);
}
