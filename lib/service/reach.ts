import { frontLink, linkedFile, readAddress } from '../control/addresses.ts';
import type { Channel } from '../control/channel.ts';
import { allAddresses, connectTo } from '../control/connect.ts';
import { statsOf } from '../system/files.ts';
import { poll } from '../system/poll.ts';
import type { ServiceMethods } from './protocol.ts';

export type ServiceChannel = Channel<ServiceMethods>;

/** A link that leads to no address yet is another command's start, until it is this old. */
const START_LIMIT_MS = 10_000;

/** Connects to the service that takes new commands, and starts it if there is none. */
export async function reachService(): Promise<ServiceChannel> {
  const link = frontLink();
  const channel = await poll(() => connectOrStart(link), { limitMs: 3 * START_LIMIT_MS, everyMs: 10 });
  if (channel) return channel;
  throw (await import('./start.ts')).cannotStart();
}

/** Connects to the service that is this process, if it is one. */
export function reachServiceAt(pid: number): Promise<ServiceChannel | undefined> {
  return connectTo(allAddresses().find((address) => address.pid === pid));
}

async function connectOrStart(link: string): Promise<ServiceChannel | undefined> {
  const file = linkedFile(link);
  const address = file === undefined ? undefined : readAddress(file);
  const channel = await connectTo<ServiceMethods>(address);
  if (channel) return channel;
  const ageMs = Math.abs(Date.now() - (statsOf(link)?.mtimeMs ?? 0));
  if (file !== undefined && !address && ageMs < START_LIMIT_MS) return undefined;
  return (await import('./start.ts')).startService(link, file);
}
