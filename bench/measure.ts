import { setTimeout as sleep } from 'node:timers/promises';
import { withDeadline } from '../lib/system/deadline.ts';
import { Failure } from '../lib/system/errors.ts';
import type { Host, RunOptions } from '../tests/support/host.ts';
import { onTestFinished } from './scope.ts';

const RUN_LIMIT_MS = 300_000;

/** Does the work once, checks that it was done, and gives the figure. */
export type Contender = () => Promise<number>;

export interface Schedule {
  runs: number;
  warmUps?: number;
  /** After each run, so that what it left to end by itself is not charged to the next. */
  restMs?: number;
}

/** Runs the contenders in turn, A B A B, so that a change in the machine's load reaches them all. */
export async function interleave<Name extends string>(
  contenders: Record<Name, Contender>,
  { runs, warmUps = 2, restMs = 100 }: Schedule,
): Promise<Record<Name, number[]>> {
  const entries = Object.entries<Contender>(contenders).map(([name, run]) => ({ name, run, samples: [] as number[] }));
  for (let round = -warmUps; round < runs; round++) {
    for (const { name, run, samples } of entries) {
      const figure = await inTime(run(), name);
      if (round >= 0) samples.push(figure);
      if (restMs > 0) await sleep(restMs);
    }
  }
  return Object.fromEntries(entries.map(({ name, samples }) => [name, samples])) as Record<Name, number[]>;
}

/** Milliseconds from a program's start to its exit. It must succeed, and print `expected` on stdout. */
export async function timeProgram(
  host: Host,
  [command = '', ...args]: string[],
  expected: string,
  options?: RunOptions,
): Promise<number> {
  const startedAt = performance.now();
  const { child, done } = host.startProgram(command, args, options);
  let exitedAt = NaN;
  child.once('exit', () => (exitedAt = performance.now()));
  // After an interrupt it must end before its containers are removed, or it could make another.
  onTestFinished(() => Number.isNaN(exitedAt) && child.pid && process.kill(-child.pid) && inTime(done, command));
  const { status, stdout, stderr } = await inTime(done, command);
  if (status === 0 && stdout.includes(expected)) return exitedAt - startedAt;
  const outcome = `ended with status ${status}, and should have printed "${expected}"`;
  throw notDone(`${[command, ...args].join(' ')} ${outcome}:\n${stdout}${stderr.slice(-2000)}`);
}

/** Milliseconds until `work` gives a result that holds `expected`. */
export function timed(work: () => Promise<unknown>, expected: string): Contender {
  return async () => {
    const startedAt = performance.now();
    const result = await work();
    const elapsed = performance.now() - startedAt;
    const text = typeof result === 'string' ? result : JSON.stringify(result);
    if (text.includes(expected)) return elapsed;
    throw notDone(`An answer should have held "${expected.slice(0, 100)}": ${text.slice(0, 500)}`);
  };
}

export function inTime<Result>(work: Promise<Result>, name: string): Promise<Result> {
  return withDeadline(work, RUN_LIMIT_MS, () => notDone(`${name} did not finish in ${RUN_LIMIT_MS / 1000} s.`));
}

export function notDone(problem: string): Failure {
  return new Failure('not-completed', problem, {
    fix: 'A run that did not do its work has no figure. Check `npm test`.',
  });
}
