import { once } from 'node:events';
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import path from 'node:path';
import { version } from '../../package.json';
import { allAddressFiles, commandAddressFiles, readAddress, type ServiceAddress } from '../control/addresses.ts';
import { isRunning, thisProcess } from '../store/owners.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { saving, writeAtomically } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { newToken } from '../system/secrets.ts';

/** A socket's path holds 104 bytes on macOS. */
const LONGEST_SOCKET_PATH = 100;
const TEMPORARY_PREFIX = '/tmp/codex-devpod-service-';

/** Listens on a socket that only the user can open, and publishes its address in `file`, until `cleanup` runs. */
export async function listen(
  file: string,
  accept: (socket: Socket, token: string) => void,
  cleanup: Cleanup,
): Promise<ServiceAddress> {
  removeDeadAddresses();
  const usual = file.replace(/json$/, 'sock');
  const socket = saving(file, () =>
    Buffer.byteLength(usual) <= LONGEST_SOCKET_PATH ? usual : path.join(mkdtempSync(TEMPORARY_PREFIX), 'sock'),
  );
  const address = { ...thisProcess(), socket, token: newToken(), version, startedAt: Date.now() };
  const server = createServer((connection) => accept(connection, address.token));
  cleanup.add(() => {
    server.close();
    removeAddress(file, address);
  });
  await once(server.listen(socket), 'listening');
  chmodSync(socket, 0o600);
  writeAtomically(file, JSON.stringify(address));
  return address;
}

function removeDeadAddresses(): void {
  for (const file of [...allAddressFiles(), ...commandAddressFiles()]) {
    const address = readAddress(file);
    if (!address || !isRunning(address)) removeAddress(file, address);
  }
}

function removeAddress(file: string, address: ServiceAddress | undefined): void {
  const temporary = address?.socket.startsWith(TEMPORARY_PREFIX) ? [path.dirname(address.socket)] : [];
  for (const one of [file, file.replace(/json$/, 'sock'), ...temporary])
    ifPossible(() => rmSync(one, { force: true, recursive: true }));
}
