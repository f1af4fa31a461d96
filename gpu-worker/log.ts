import { printable } from '../lib/system/printable.ts';

export function log(message: string): void {
  process.stderr.write(`${new Date().toISOString()} ${printable(message)}\n`);
}
