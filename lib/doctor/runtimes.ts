import { appleEngine, suitsApple } from '../engines/apple.ts';
import { dockerEngine } from '../engines/docker.ts';
import type { Engine } from '../engines/engine.ts';
import { LABELS } from '../engines/labels.ts';
import { isUnusedPodman } from '../engines/podman-unused.ts';
import { podmanEngine } from '../engines/podman.ts';
import { type CheckResult, NOT_INSTALLED, ok, type RuntimeChecks, skipped } from '../runtimes/checks.ts';
import { fromAllRuntimes } from '../runtimes/registry.ts';
import { hasCode } from '../system/errors.ts';
import { findOnPath } from '../system/processes.ts';
import { type Report, resultOfError } from './report.ts';

/** Several runtimes share the engines, so no one runtime declares these. */
const ENGINE_CHECKS: NonNullable<RuntimeChecks['hostChecks']> = {
  Docker: async () => checkEngine(dockerEngine(), true),
  Podman: checkPodman,
  'Apple container': async () => (suitsApple() ? checkEngine(appleEngine()) : undefined),
};

/** One working runtime is enough, so a broken one only warns. The workspace's check fails if it is the one needed. */
export async function checkRuntimes(report: Report): Promise<void> {
  const declared = await fromAllRuntimes(async ({ loadChecks }) =>
    Object.entries((await loadChecks?.())?.hostChecks ?? {}),
  );
  const checks = [...Object.entries(ENGINE_CHECKS), ...declared];
  for (const [name, running] of checks.map(([name, check]) => [name, check().catch(asWarning)] as const)) {
    const result = await running;
    if (result) report.add(name, result);
  }
}

function asWarning(error: unknown): CheckResult {
  return hasCode(error, 'engine-missing') ? NOT_INSTALLED : resultOfError(error, 'warning');
}

async function checkEngine(engine: Engine, namesPodman = false): Promise<CheckResult> {
  const [own, managed] = await Promise.all([engine.list('devcontainer.local_folder'), engine.list(LABELS.folder)]);
  const isPodman = namesPodman && (await engine.info?.())?.isPodman;
  const answers = `${isPodman ? 'Podman ' : ''}answers${engine.address && ` at ${engine.address}`}`;
  return ok(`${answers}; devcontainers: ${own.length}; managed containers: ${managed.length}`);
}

async function checkPodman(): Promise<CheckResult> {
  const podman = findOnPath('podman');
  if (podman && isUnusedPodman(podman)) return skipped('installed, with no containers, so it was not started');
  return checkEngine(podmanEngine());
}
