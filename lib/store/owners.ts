import { Failure } from '../system/errors.ts';
import { birthOf, hasProcess } from '../system/liveness.ts';

/** A process as a file records it. `birth` is its start time, which tells it from a later process with the same id. */
export interface ProcessRecord {
  pid: number;
  birth?: string | undefined;
}

let ownBirth: string | undefined;

/** Throws if the system gives no birth, since other processes would take this one for dead and take over its work. */
export function thisProcess(): { pid: number; birth: string } {
  if ((ownBirth ??= birthOf(process.pid))) return { pid: process.pid, birth: ownBirth };
  throw new Failure('no-process-table', 'Cannot read when this process started.', {
    fix: 'Check that /proc is mounted or, on macOS, that /bin/ps runs.',
  });
}

/** A record without a birth is never running, so a true answer makes the process safe to signal. */
export function isRunning({ pid, birth }: ProcessRecord): boolean {
  return birth !== undefined && birthOf(pid) === birth;
}

/** For formats in which the birth may be missing. Only such a record is judged by its id alone. */
export function mayBeRunning(record: ProcessRecord): boolean {
  return record.birth ? isRunning(record) : hasProcess(record.pid);
}

/** An owner is a process record as one text, for a column or a small file: the id, a space and the birth. */
export function thisOwner(): string {
  return `${process.pid} ${thisProcess().birth}`;
}

/** Whether an owner is running. Some files have a line break in place of the space. */
export function isAlive(owner: string | null | undefined): boolean {
  return isRunning(processOf(owner));
}

export function processOf(owner: string | null | undefined): ProcessRecord {
  const [, pid, birth] = /^(\d+)\s(.+)$/.exec(owner ?? '') ?? [];
  return { pid: Number(pid), birth };
}
