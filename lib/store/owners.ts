import { Failure } from '../system/errors.ts';
import { birthOf, hasProcess } from '../system/liveness.ts';

/** A process as a file records it. The birth tells it from a later process with the same id. */
export interface ProcessRecord {
  pid: number;
  birth?: string | undefined;
}

export interface Owner {
  name: string;
  /** `letGo` takes the name off all that has it. If that throws, the name is never given out again. */
  end(letGo: () => void): void;
}

let ownBirth: string | undefined;
/** Whether each owner of this process is alive. */
const ownersHere = new Map<string, boolean>();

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

/**
 * One of several owners in this process, such as a worker. Zeros before the id tell them apart, because version 0.1.0
 * may still be running after an update, and would take any other form for a dead process.
 */
export function newOwner(): Owner {
  let name = `0${thisOwner()}`;
  while (ownersHere.has(name)) name = `0${name}`;
  ownersHere.set(name, true);
  return {
    name,
    end(letGo) {
      ownersHere.set(name, false);
      letGo();
      ownersHere.delete(name);
    },
  };
}

/** Whether an owner is running. Some files have a line break in place of the space. */
export function isAlive(owner: string | null | undefined): boolean {
  const record = processOf(owner);
  if (owner?.startsWith('0') && record.pid === process.pid) return ownersHere.get(owner) ?? false;
  return isRunning(record);
}

export function processOf(owner: string | null | undefined): ProcessRecord {
  const [, pid, birth] = /^(\d+)\s(.+)$/.exec(owner ?? '') ?? [];
  return { pid: Number(pid), birth };
}
