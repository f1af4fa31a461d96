import { birthOf } from '../system/liveness.ts';

/** Names this process in the store, so that others can tell when it has died. */
export function thisOwner(): string {
  return `${process.pid} ${birthOf(process.pid)}`;
}

export function isAlive(owner: string): boolean {
  const pid = Number.parseInt(owner);
  return owner === `${pid} ${birthOf(pid)}`;
}
