import { appendFileSync, renameSync } from 'node:fs';
import { servicePath } from '../control/addresses.ts';
import { statsOf } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { printable } from '../system/printable.ts';
import { NOBODY, type User } from '../system/user.ts';

const LARGEST_LOG_BYTES = 2 ** 20;
const LONGEST_MESSAGE = 16_000;

/** The user of a service that started on demand: a log with times. When that is full, it replaces `log.1`. */
export function logUser(): User {
  const file = servicePath('log');
  const write = (message: string): void => {
    const line = `${new Date().toISOString()} [${process.pid}] ${printable(message.slice(0, LONGEST_MESSAGE))}\n`;
    // A full disk must not end the service.
    ifPossible(() => {
      if ((statsOf(file)?.size ?? 0) + Buffer.byteLength(line) > LARGEST_LOG_BYTES) renameSync(file, `${file}.1`);
      appendFileSync(file, line, { mode: 0o600 });
    });
  };
  return { ...NOBODY, note: write, announce: write, warn: write };
}
