import path from 'node:path';
import { withLock } from '../../store/lock.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';

/** Runs `work` while nobody else starts, replaces, stops or removes the workspace's containers. */
export function withStartLock<Result>(
  { key, name }: { key: string; name: string },
  work: () => Promise<Result>,
): Promise<Result> {
  const lock = path.join(workspaceStateFolder(key), 'start');
  return withLock(lock, work, { activity: `starting ${name}`, timeoutMs: 2 * 60 * 60_000 });
}
