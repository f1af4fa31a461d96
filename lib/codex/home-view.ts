import * as fs from 'node:fs';
import path from 'node:path';
import type { Cleanup } from '../system/cleanup.ts';
import { hexDigest } from '../system/digest.ts';
import { hasCode } from '../system/errors.ts';
import { saving } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { statePath } from '../system/paths.ts';

const SETTLE_MS = 200;
const LOGIN = 'auth.json';
// These locks keep two Codexes from spending one refresh token.
const LOCK_FILES = ['auth.json.lock', 'auth.lock'];
// Linked even before they exist, so that Codex creates them in the real home.
const SHARED_FILES = [LOGIN, '.credentials.json', 'config.toml', 'history.jsonl', 'session_index.jsonl', ...LOCK_FILES];
const SHARED_FOLDERS = ['sessions', 'archived_sessions', 'thread-writer-locks', 'mcp-oauth-locks'];

/** A lasting folder of links to all that is in a Codex home, but for `hidden`. */
export function openHomeView(home: string, hidden: string, cleanup: Cleanup): string {
  const view = statePath('codex-homes', hexDigest(home, 16));
  const isShown = (name: string): boolean => name !== hidden && !name.includes('.sqlite');
  const linkAll = (names: string[]): void =>
    saving(path.join(view, LOGIN), () => {
      for (const name of new Set(names.filter(isShown))) relink(path.join(home, name), path.join(view, name));
    });
  saving(path.join(view, LOGIN), () => {
    for (const name of SHARED_FOLDERS) fs.mkdirSync(path.join(home, name), { recursive: true, mode: 0o700 });
  });
  // A draft may be about to be renamed by another run's Codex.
  const madeInView = (): string[] => fs.readdirSync(view).filter((name) => !/^\.tmp.|.\.tmp$/.test(name));
  linkAll([...SHARED_FILES, ...fs.readdirSync(home), ...madeInView()]);

  // Codex signs out by removing the file, and saves some files by renaming a draft. Both hit the link alone.
  const follow = (): void => {
    if (isSignedOut(view)) fs.rmSync(path.join(home, LOGIN), { force: true });
    linkAll(SHARED_FILES);
  };
  // After a failure it is tried again, and reported, at clean-up.
  const settling = setTimeout(() => ifPossible(follow), SETTLE_MS).unref();
  const watcher = fs.watch(view, { persistent: false }, (_event, name) => {
    if (SHARED_FILES.includes(name ?? LOGIN)) settling.refresh();
  });
  watcher.on('error', () => undefined);
  cleanup.add(() => {
    watcher.close();
    clearTimeout(settling);
    follow();
    linkAll(madeInView());
  });
  return view;
}

/** Whether only the login's link is gone. A view that is being deleted must not cost the user their login. */
function isSignedOut(view: string): boolean {
  const others = [...SHARED_FILES, ...SHARED_FOLDERS].filter((name) => name !== LOGIN);
  return !entryAt(path.join(view, LOGIN)) && others.every((name) => entryAt(path.join(view, name)));
}

/** Makes `link` lead to `real`. What Codex has put in its place moves to the real home, unless that has a later one. */
function relink(real: string, link: string): void {
  const found = entryAt(link);
  if (found?.isSymbolicLink()) return;
  const existing = fs.statSync(real, { throwIfNoEntry: false });
  if (found?.isDirectory() && existing) return;
  try {
    if (found && (!existing || existing.mtimeMs <= found.mtimeMs)) move(link, existing ? fs.realpathSync(real) : real);
    if (!found) return fs.symlinkSync(real, link);
    // In one step: another run would take a missing login for a sign-out.
    fs.symlinkSync(real, draftOf(link));
    fs.renameSync(draftOf(link), link);
  } catch (error) {
    // Another run has just done the same. Or it is a folder on another file system, and stays in the view.
    if (!hasCode(error, 'EEXIST', 'ENOENT', 'EXDEV')) throw error;
  }
}

/** A file is copied, so that it also stays where it was until its link replaces it. */
function move(from: string, to: string): void {
  if (entryAt(from)?.isDirectory()) return fs.renameSync(from, to);
  fs.copyFileSync(from, draftOf(to));
  fs.renameSync(draftOf(to), to);
}

function draftOf(file: string): string {
  return `${file}.${process.pid}.tmp`;
}

function entryAt(file: string): fs.Stats | undefined {
  return fs.lstatSync(file, { throwIfNoEntry: false });
}
