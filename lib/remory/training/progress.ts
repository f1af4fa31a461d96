import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import path from 'node:path';
import { birthOf } from '../../system/liveness.ts';
import { type Pool, readRecord, writeRecord } from './pool.ts';

const ENDINGS = ['stopped', 'failed'];

export interface Progress {
  /** Remory's own, or `not_started`, `starting` or `interrupted`. */
  phase: string;
  isRunning: boolean;
  isStopping: boolean;
  /** Of the worker, while it runs. */
  pid: number | null;
  host: string | null;
  step: number;
  samples: number;
  detail: string | null;
}

export function readProgress({ root }: Pool): Progress {
  const { pid, start, birth, host = hostname() } = readRecord(root, 'worker.json');
  const { phase: reported, step, samples, detail } = readRecord(root, 'status.json');
  const hasEnded = ENDINGS.includes(String(reported));
  // Another machine's processes cannot be seen, so there we take the worker's word.
  const isRunning = typeof pid === 'number' && (host === hostname() ? isAlive(pid, birth, start) : !hasEnded);
  let phase = typeof reported === 'string' ? reported : 'starting';
  if (!isRunning && !hasEnded) phase = (pid ?? reported) === undefined ? 'not_started' : 'interrupted';
  return {
    phase,
    isRunning,
    isStopping: isRunning && existsSync(path.join(root, 'STOP')),
    pid: isRunning ? pid : null,
    host: isRunning ? String(host) : null,
    step: Number(step ?? readRecord(root, 'latest.json').step ?? 0),
    samples: Number(samples ?? 0),
    detail: typeof detail === 'string' && phase === reported ? detail : null,
  };
}

/** `start` is what Remory's own launcher looks at, so that it too starts no second worker. */
export function recordWorker({ root }: Pool, pid: number): void {
  const birth = birthOf(pid);
  writeRecord(root, 'worker.json', { pid, start: startOf(birth), birth, host: hostname() });
}

function isAlive(pid: number, birth: unknown, start: unknown): boolean {
  const actual = birthOf(pid);
  return actual !== undefined && (birth === undefined ? startOf(actual) === start : actual === birth);
}

function startOf(birth: string | undefined): string | undefined {
  return birth?.split(' ').at(-1);
}
