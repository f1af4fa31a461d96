import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import path from 'node:path';
import { birthOf } from '../../system/liveness.ts';
import { type Pool, readTrainingFile, writeTrainingFile } from './pool.ts';

const ENDINGS = ['stopped', 'failed'];

export interface TrainerProgress {
  /** A phase of Remory's, or else `not_started`, `starting` or `interrupted`. */
  phase: string;
  isRunning: boolean;
  isStopping: boolean;
  /** The worker's process and machine, while it runs. */
  pid: number | null;
  host: string | null;
  step: number;
  samples: number;
  detail: string | null;
}

export function readProgress({ root }: Pool): TrainerProgress {
  const { pid, start, birth, host = hostname() } = readTrainingFile(root, 'worker.json');
  const { phase: reported, step, samples, detail } = readTrainingFile(root, 'status.json');
  const hasEnded = ENDINGS.includes(String(reported));
  // Another machine's processes cannot be seen, so there the worker's own report counts.
  const isRunning = typeof pid === 'number' && (host === hostname() ? isAlive(pid, birth, start) : !hasEnded);
  let phase = typeof reported === 'string' ? reported : 'starting';
  if (!isRunning && !hasEnded) phase = (pid ?? reported) === undefined ? 'not_started' : 'interrupted';
  return {
    phase,
    isRunning,
    isStopping: isRunning && existsSync(path.join(root, 'STOP')),
    pid: isRunning ? pid : null,
    host: isRunning ? String(host) : null,
    step: Number(step ?? readTrainingFile(root, 'latest.json').step ?? 0),
    samples: Number(samples ?? 0),
    detail: typeof detail === 'string' && phase === reported ? detail : null,
  };
}

/** `start` is for Remory's own launcher, which would otherwise start a second worker. */
export function recordWorker({ root }: Pool, pid: number): void {
  const birth = birthOf(pid);
  writeTrainingFile(root, 'worker.json', { pid, start: startOf(birth), birth, host: hostname() });
}

function isAlive(pid: number, birth: unknown, start: unknown): boolean {
  const actual = birthOf(pid);
  return actual !== undefined && (birth === undefined ? startOf(actual) === start : actual === birth);
}

function startOf(birth: string | undefined): string | undefined {
  return birth?.split(' ').at(-1);
}
