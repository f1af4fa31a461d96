import type { PooledSession } from '../../session/pool/pooled-session.ts';
import type { Session } from '../../session/session.ts';

const FIRST_AFTER_MS = 5000;
/** A session stays warm for longer than this, so the last figure covers its last turn. */
const EVERY_MS = 5 * 60_000;

/** Measures a session's containers now and then, so that `ps` has a recent figure. */
export function keepDiskUseRecent(pooled: PooledSession, { bridge }: Session): void {
  if (bridge.remote.workspace.containerId === undefined) return;
  let timer: NodeJS.Timeout;
  const measureAfter = (ms: number): void => {
    // An engine that fails leaves the older figure.
    const look = (): Promise<void> => measure(bridge.remote.workspace.containerId).catch(() => undefined);
    if (!pooled.closing.aborted) timer = setTimeout(() => void look().then(() => measureAfter(EVERY_MS)), ms).unref();
  };
  pooled.run(() => measureAfter(FIRST_AFTER_MS));
  pooled.closing.addEventListener('abort', () => clearTimeout(timer));
}

async function measure(container: string | undefined): Promise<void> {
  const { listStacks } = await import('../../runtimes/stacks.ts');
  const { lastDiskUse, measureDiskUse } = await import('../../runtimes/disk-use.ts');
  const stack = (await listStacks()).stacks.find(({ containers }) => containers.some(({ id }) => id === container));
  // Several sessions may share the container.
  if (stack && Date.now() - (lastDiskUse(stack)?.measuredAt ?? 0) > EVERY_MS / 2) await measureDiskUse(stack);
}
