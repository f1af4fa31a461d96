import { mkdtempSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { listFolder, saving } from '../system/files.ts';
import { hasProcess } from '../system/liveness.ts';
import { cachePath } from '../system/paths.ts';

const KEPT_BUNDLES = 3;
/** Longer than any download or upload may take, so what is older is not in use. */
const IN_USE_MS = 6 * 3600_000;

/** The folder's name carries the version of its format. */
export function bundleFolder(...segments: string[]): string {
  return cachePath('bundles-v1', ...segments);
}

/** A folder for unfinished work, on the cache's own disk so that a rename publishes it. */
export function makeDraftFolder(): string {
  abandonedDrafts().forEach(removePath);
  const prefix = cachePath('drafts', `${process.pid}-`);
  return saving(prefix, () => mkdtempSync(prefix));
}

export function abandonedDrafts(): string[] {
  const drafts = listFolder(cachePath('drafts'));
  return drafts.filter((draft) => !hasProcess(Number.parseInt(path.basename(draft))) || !isRecent(draft));
}

export function pruneBundles(): void {
  for (const bundle of newestFirst(bundleFolder()).slice(KEPT_BUNDLES)) if (!isRecent(bundle)) removePath(bundle);
}

export function newestFirst(folder: string): string[] {
  return listFolder(folder).sort((a, b) => usedAt(b) - usedAt(a));
}

export function removePath(entry: string): void {
  rmSync(entry, { recursive: true, force: true });
}

function usedAt(entry: string): number {
  return statSync(entry, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

function isRecent(entry: string): boolean {
  return Date.now() - usedAt(entry) < IN_USE_MS;
}
