import { closeSync, openSync, rmSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { addressFile, linkedFile, newServiceName, servicePath } from '../control/addresses.ts';
import type { Channel } from '../control/channel.ts';
import { greet } from '../control/connect.ts';
import { Failure, hasCode } from '../system/errors.ts';
import { saving, statsOf } from '../system/files.ts';
import { startConnected } from '../system/processes.ts';
import { PROGRAM } from '../update/installation.ts';
import { onDemandEnvironment } from './definition.ts';
import type { ServiceMethods } from './protocol.ts';

const LARGEST_LOG_BYTES = 2 ** 20;

/**
 * Starts the service, unless another command is first. `stale` is where the link led when nothing answered there.
 * Making the link is what chooses one starter among many. Two commands that both replace a stale link can each start a
 * service, which is harmless: the one that has lost the link finishes its command and exits.
 */
export async function startService(
  link: string,
  stale: string | undefined,
): Promise<Channel<ServiceMethods> | undefined> {
  const name = newServiceName();
  const hasLinked = saving(link, () => {
    try {
      if (linkedFile(link) === stale && statsOf(link)) rmSync(link, { force: true, recursive: true });
      symlinkSync(path.basename(addressFile(name)), link);
      return true;
    } catch (error) {
      if (hasCode(error, 'EEXIST')) return false;
      throw error;
    }
  });
  if (!hasLinked) return undefined;
  return start(name).catch((error: unknown) => {
    rmSync(link, { force: true });
    throw error;
  });
}

async function start(name: string): Promise<Channel<ServiceMethods>> {
  const file = servicePath('log');
  const log = saving(file, () => openSync(file, (statsOf(file)?.size ?? 0) > LARGEST_LOG_BYTES ? 'w' : 'a', 0o600));
  const { pid, socket } = startConnected(process.execPath, [PROGRAM, '__serve', name], log, {
    cwd: '/',
    env: onDemandEnvironment(),
  });
  closeSync(log);
  const channel = await greet<ServiceMethods>(socket, { pid, token: '' });
  if (channel) return channel;
  throw cannotStart();
}

export function cannotStart(): Failure {
  return new Failure('no-service', 'The service did not start.', { fix: `Its log is ${servicePath('log')}.` });
}
