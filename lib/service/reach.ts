import { randomBytes } from 'node:crypto';
import { closeSync, openSync, rmSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { addressFile, frontLink, linkedFile, readAddress, servicePath } from '../control/addresses.ts';
import type { Channel } from '../control/channel.ts';
import { allAddresses, connectTo, greet } from '../control/connect.ts';
import type { Settings } from '../settings/table.ts';
import { caller } from '../system/caller.ts';
import { Failure, hasCode } from '../system/errors.ts';
import { saving, statsOf } from '../system/files.ts';
import { poll } from '../system/poll.ts';
import { startConnected } from '../system/processes.ts';
import { PROGRAM } from '../update/installation.ts';
import { onDemandEnvironment } from './definition.ts';
import type { ServiceMethods } from './protocol.ts';

export type ServiceChannel = Channel<ServiceMethods>;

/** A link that leads to no address yet is another command's start, until it is this old. */
const START_LIMIT_MS = 10_000;
const LARGEST_LOG_BYTES = 2 ** 20;

/** CI leaves nothing running. */
export function usesService({ service }: Settings): boolean {
  return service ?? /^(|0|false)$/i.test(caller().env.CI ?? '');
}

/** Connects to the service that takes new commands, and starts it if there is none. */
export async function reachService(): Promise<ServiceChannel> {
  const link = frontLink();
  const channel = await poll(() => connectOrStart(link), { limitMs: 3 * START_LIMIT_MS, everyMs: 10 });
  if (channel) return channel;
  throw cannotStart();
}

/** Connects to the service that is this process, if it is one. */
export function reachServiceAt(pid: number): Promise<ServiceChannel | undefined> {
  return connectTo(allAddresses().find((address) => address.pid === pid));
}

/**
 * Making the link is what chooses one starter among many. Two commands that both replace a stale link can each start a
 * service, which is harmless: the one that has lost the link finishes its command and exits.
 */
async function connectOrStart(link: string): Promise<ServiceChannel | undefined> {
  const file = linkedFile(link);
  const address = file === undefined ? undefined : readAddress(file);
  const channel = await connectTo<ServiceMethods>(address);
  if (channel) return channel;
  const ageMs = Math.abs(Date.now() - (statsOf(link)?.mtimeMs ?? 0));
  if (file !== undefined && !address && ageMs < START_LIMIT_MS) return undefined;
  const name = randomBytes(4).toString('hex');
  const hasLinked = saving(link, () => {
    try {
      if (linkedFile(link) === file && statsOf(link)) rmSync(link, { force: true, recursive: true });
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

async function start(name: string): Promise<ServiceChannel> {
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

function cannotStart(): Failure {
  return new Failure('no-service', 'The service did not start.', { fix: `Its log is ${servicePath('log')}.` });
}
