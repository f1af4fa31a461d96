import { AsyncResource } from 'node:async_hooks';
import { randomBytes } from 'node:crypto';
import type { Duplex } from 'node:stream';
import { PORT_METHODS } from '../access/port-holders.ts';
import { commandsPath } from '../control/addresses.ts';
import { gateMethods } from '../gate/hosting.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { serveCommand } from './connection.ts';
import { listen } from './listener.ts';

/**
 * Lets `ports` and other sessions reach the ports and the gate of a command that runs its session itself, as they reach the
 * service's. The command works without that, so a full disk does not stop it.
 */
export async function servePorts(cleanup: Cleanup): Promise<void> {
  const accept = AsyncResource.bind((socket: Duplex, token: string) =>
    serveCommand(socket, token, (command) => ({ ...PORT_METHODS, ...gateMethods(command.cleanup) })),
  );
  await listen(commandsPath(`${randomBytes(4).toString('hex')}.json`), accept, cleanup).catch(() => undefined);
}
