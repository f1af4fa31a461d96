import path from 'node:path';
import type { Globs, MonitorPlan } from './plan.ts';
import type { Baseline } from './scanner.ts';
import { WatchScope } from './scope.ts';
import { readStateFile } from './state-file.ts';

/** Chooses the files that the first scan does not report: those that were complete before these globs were chosen. */
export function baselineOf(plan: MonitorPlan, scannedGlobs: string | null, chosenAt: number): Baseline | undefined {
  if (scannedGlobs === JSON.stringify(plan.globs)) return undefined;
  if (plan.stateFile !== undefined) {
    const times = readStateFile(plan.stateFile);
    return (file, { mtimeMs }) => mtimeMs / 1000 <= (times[path.join(plan.folder, file)] ?? -Infinity);
  }
  if (plan.reportsExisting) return undefined;
  const earlier = scannedGlobs === null ? undefined : new WatchScope(JSON.parse(scannedGlobs) as Globs);
  return (file, { ctimeMs }) => ctimeMs < chosenAt - plan.settleMs && !earlier?.includes(file);
}
