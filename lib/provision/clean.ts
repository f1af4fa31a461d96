import { existsSync, lstatSync } from 'node:fs';
import cleanScript from '../../remote-scripts/clean.sh';
import { releaseIdleSessions } from '../control/connect.ts';
import { type Link, runScript } from '../link/link.ts';
import { localLink } from '../link/local-link.ts';
import { reportsIn } from '../link/reports.ts';
import { listFolder } from '../system/files.ts';
import { cachePath } from '../system/paths.ts';
import { isInUse } from '../system/processes.ts';
import { liveRuns } from '../workspace/planted/watches.ts';
import { sharedCodexFolder } from '../workspace/shared-codex.ts';
import { abandonedDrafts, bundleFolder, removePath } from './cache.ts';
import { brokenStep, step } from './remote-steps.ts';

/** A lock's holder renews it every second. */
const STALE_LOCK_MS = 60_000;
const CLEAN_LIMIT_MS = 120_000;

/** The tally of one `clean`: what was removed, or in a dry run what would be. */
export class Sweep {
  readonly removed = new Map<string, number>();
  /** What was left, and why. */
  readonly kept: string[] = [];
  readonly isDryRun: boolean;

  constructor(isDryRun: boolean) {
    this.isDryRun = isDryRun;
  }

  discard(what: string, paths: string[]): void {
    for (const path of paths.filter(existsSync)) {
      this.count(what, sizeOf(path));
      if (!this.isDryRun) removePath(path);
    }
  }

  count(what: string, bytes: number): void {
    this.removed.set(what, (this.removed.get(what) ?? 0) + bytes);
  }
}

export async function cleanCache(sweep: Sweep): Promise<void> {
  // Warm sessions are closed first, since they run the files that are about to be removed.
  await releaseIdleSessions();
  const hostCodex = cachePath('host-codex');
  const locks = [...listFolder(cachePath('locks')), `${hostCodex}.lock`].filter(existsSync);
  sweep.discard('Stale locks', locks.filter(isStaleLock));
  sweep.discard('Unfinished downloads', abandonedDrafts());
  if (locks.some((lock) => existsSync(lock) && !isStaleLock(lock))) {
    sweep.kept.push('Downloads: Codex is being fetched or installed');
  } else {
    sweep.discard('Codex packages for workspaces', listFolder(bundleFolder()));
    if (existsSync(hostCodex) && (await isInUse(hostCodex))) sweep.kept.push('Our Codex on the host: it is running');
    else sweep.discard('Our Codex on the host', [hostCodex]);
  }
  const shared = listFolder(sharedCodexFolder());
  if (shared.length > 0 && liveRuns().length > 0) sweep.kept.push('Codex that containers mount: a session may use it');
  else sweep.discard('Codex that containers mount', shared);
  sweep.discard('Tokenizers', listFolder(cachePath('tokenizers')));
  sweep.discard('Records of checks', listFolder(cachePath('checked')));
  const localPlace = cachePath('local');
  if (existsSync(localPlace)) await cleanPlaces(sweep, localLink(), 'the local runtime', { only_place: localPlace });
}

export async function cleanWorkspace(sweep: Sweep, link: Link, name: string, remoteDir = ''): Promise<void> {
  // Sessions of several workspaces can share one account's Codex.
  await releaseIdleSessions();
  return cleanPlaces(sweep, link, name, { codex_base: remoteDir });
}

export function isStaleLock(lock: string): boolean {
  return Date.now() - (lstatSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) > STALE_LOCK_MS;
}

async function cleanPlaces(sweep: Sweep, link: Link, name: string, where: Record<string, string>): Promise<void> {
  const variables = { codex_base: '', only_place: '', dry_run: sweep.isDryRun ? '1' : '', ...where };
  const outcome = await runScript(link, step(cleanScript, variables), CLEAN_LIMIT_MS);
  const reports = reportsIn(outcome);
  for (const [kind, kib] of reports('removed')) {
    sweep.count(`${kind === 'codex' ? 'Our Codex' : 'Leftovers of sessions'} in ${name}`, Number(kib) * 1024 || 0);
  }
  for (const [version] of reports('kept')) sweep.kept.push(`Codex ${version} in ${name}: a session uses it`);
  for (const [path] of reports('stuck')) sweep.kept.push(`${path} in ${name}: it cannot be removed`);
  if (reports('finished').length === 0) throw brokenStep(`clean ${name}`, outcome);
}

function sizeOf(path: string): number {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats?.isDirectory() ? listFolder(path).reduce((sum, entry) => sum + sizeOf(entry), 0) : (stats?.size ?? 0);
}
