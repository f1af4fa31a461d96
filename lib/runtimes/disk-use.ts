import path from 'node:path';
import { readRecord, writeRecord } from '../store/stored.ts';
import { ifPossible } from '../system/if-possible.ts';
import { workspaceStateFolder } from '../workspace/memory.ts';
import type { Stack } from './stack.ts';

export interface DiskUse {
  bytes: number;
  measuredAt: number;
}

const FORMAT = {
  version: 1,
  isWhole: ({ bytes, measuredAt }: Partial<Record<keyof DiskUse, unknown>>): boolean =>
    typeof bytes === 'number' && typeof measuredAt === 'number',
};

/** Measures a stack, and keeps the figure for listings, which cannot wait for that. */
export async function measureDiskUse(stack: Stack): Promise<void> {
  const [container] = stack.containers;
  if (!container) return;
  const record = { container: container.id, bytes: await stack.measure(), measuredAt: Date.now() };
  writeRecord<typeof record>(fileOf(stack), FORMAT, record);
}

/** Undefined if the stack's present container has never been measured. */
export function lastDiskUse(stack: Stack): DiskUse | undefined {
  const record = ifPossible(() => readRecord<DiskUse & { container: string }>(fileOf(stack), FORMAT));
  return record !== 'damaged' && record?.container === stack.containers[0]?.id ? record : undefined;
}

function fileOf({ key }: Stack): string {
  return path.join(workspaceStateFolder(key), 'disk-use.json');
}
