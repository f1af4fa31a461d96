import { spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { ifPossible } from '../../lib/system/if-possible.ts';

// These spare a test work that a user's machine does only once. A host that sets `XDG_CACHE_HOME` shares nothing.

type Variables = { HOME: string; XDG_CACHE_HOME?: string };

const SHARED = path.join(import.meta.dirname, '../../node_modules/.cache/codex-devpod');

/** Spares the compiling of a first start. */
export function shareCodeCache(env: Variables) {
  const own = cacheOf(env, '');
  if (!own) return;
  mkdirSync(`${SHARED}/code`, { recursive: true });
  ifPossible(() => symlinkSync(`${SHARED}/code`, `${own}/code`));
}

/** Spares the compressing of Codex for an upload. The files are hard links, so a test that deletes them harms no other. */
export function shareCompressedCodex(env: Variables) {
  const own = cacheOf(env, 'bundles-v1');
  if (!own) return;
  const link = (from: string, to: string) => void spawnSync('cp', ['-Rln', `${from}/.`, to]);
  link(`${SHARED}/bundles-v1`, own);
  onTestFinished(() => link(own, `${SHARED}/bundles-v1`));
}

function cacheOf({ HOME, XDG_CACHE_HOME }: Variables, name: string) {
  if (XDG_CACHE_HOME) return undefined;
  const folder = path.join(HOME, '.cache/codex-devpod', name);
  return ifPossible(() => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return folder;
  });
}
