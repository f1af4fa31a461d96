import path from 'node:path';
import type { Globs, Plan } from './plan.ts';
import { Scope } from './scope.ts';
import { readStateFile } from './state-file.ts';
import type { Baseline } from './tree.ts';

/** What is no news in the first scan: files that were complete before the monitor, or these globs, took them in. */
export function baselineOf(plan: Plan, scannedGlobs: string | null, chosenAt: number): Baseline | undefined {
  if (scannedGlobs === JSON.stringify(plan.globs)) return undefined;
  if (plan.stateFile !== undefined) {
    const times = readStateFile(plan.stateFile);
    return (file, { mtimeMs }) => mtimeMs / 1000 <= (times[path.join(plan.folder, file)] ?? -Infinity);
  }
  if (plan.reportsExisting) return undefined;
  const earlier = scannedGlobs === null ? undefined : new Scope(JSON.parse(scannedGlobs) as Globs);
  return (file, { ctimeMs }) => ctimeMs < chosenAt - plan.settleMs && !earlier?.includes(file);
}
