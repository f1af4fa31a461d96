// Takes vitest's place for tests/support (see scripts/bench.js): what a test would clean up, a group does.
import { Cleanup } from '../lib/system/cleanup.ts';

const scopes: Cleanup[] = [];

export function onTestFinished(step: () => unknown): void {
  const scope = scopes.at(-1);
  if (!scope) throw new TypeError('There is no scope to clean up in');
  scope.add(step);
}

export const vi = { unstubAllEnvs: (): void => undefined };
export const describe = undefined;

export async function inScope<Result>(work: () => Promise<Result>): Promise<Result> {
  const scope = new Cleanup();
  scopes.push(scope);
  try {
    return await work();
  } finally {
    await scope.run();
    scopes.pop();
  }
}

export async function endEveryScope(): Promise<void> {
  for (const scope of scopes.toReversed()) await scope.run();
}
