import path from 'node:path';
import { caller } from '../../system/caller.ts';
import { poll } from '../../system/poll.ts';
import { findOnPath, run } from '../../system/processes.ts';
import { folded, fromRaw, type RawPath } from '../../system/raw-path.ts';
import { listEntries, readEntry, rawStatsOf } from './entries.ts';
import type { Findings, GuardFinding, RawCheckout } from './findings.ts';
import { liesIn } from './reach.ts';

/** A hook, or what a hook manager runs beside one, such as `pre-commit.legacy` or `pre-push.d`. */
const HOOK_NAME =
  /^((pre|post|p4)-[a-z-]+|(applypatch|commit|prepare-commit)-msg|update|proc-receive|reference-transaction|push-to-checkout|sendemail-validate|fsmonitor-watchman)(\.|$)/;
const INERT_NAME = /\.sample$|^\.gitignore$/;
const DEEPEST_HELPER = 3;

/** Examines the hooks in `name`, which counts from `base`. Give `checkout` for a folder that may be in its work tree. */
export function* examineHooks(
  findings: Findings,
  base: RawPath,
  name: RawPath,
  checkout?: RawCheckout,
): Generator<void> {
  const folder = findings.resolve(base, name, checkout);
  if (folder === undefined) return;
  const isHuskys = path.basename(name) === '_';
  const isGitsOwn =
    folder === path.join(base, 'hooks') && rawStatsOf(path.join(base, 'HEAD')) && base !== checkout?.top;
  const holdsOnlyHooks = isHuskys || Boolean(isGitsOwn);
  yield* examineFolder(findings, folder, holdsOnlyHooks, checkout, 0);
  // Husky's hooks run the scripts of the same names beside their folder.
  if (isHuskys) yield* examineHooks(findings, base, path.dirname(name), checkout);
}

function* examineFolder(
  findings: Findings,
  folder: RawPath,
  holdsOnlyHooks: boolean,
  checkout: RawCheckout | undefined,
  depth: number,
): Generator<void> {
  if (!rawStatsOf(folder)?.isDirectory()) return;
  for (const { name } of listEntries(folder)?.entries ?? []) {
    if (INERT_NAME.test(name) || !(holdsOnlyHooks || HOOK_NAME.test(folded(name)))) continue;
    yield;
    const file = findings.resolve(folder, name, checkout);
    if (file === undefined || !findings.isWatched(file)) continue;
    const entry = readEntry(file);
    if (entry && entry.type !== 'folder') findings.judge({ file, kind: 'hook', entry, checkout });
    else if (depth < DEEPEST_HELPER && (holdsOnlyHooks || name.endsWith('.d')))
      yield* examineFolder(findings, file, true, checkout, depth + 1);
  }
}

/** The findings that are files which git tracks. Empty if git cannot tell. */
export async function trackedAmong(found: GuardFinding[]): Promise<Set<GuardFinding>> {
  const listings = new Map<RawPath, Set<string>>();
  const tracked = new Set<GuardFinding>();
  for (const finding of found) {
    const { file, checkout } = finding;
    if (!checkout || !liesIn([checkout.top], file) || liesIn([checkout.gitDirectory, checkout.common], file)) continue;
    const listing = listings.get(checkout.top) ?? (await trackedFiles(checkout));
    listings.set(checkout.top, listing);
    if (listing.has(fromRaw(path.relative(checkout.top, file)))) tracked.add(finding);
  }
  return tracked;
}

/** With no file system monitor, hook, pager or transport, `ls-files` runs nothing, whatever the configuration says. */
async function trackedFiles({ top, gitDirectory }: RawCheckout): Promise<Set<string>> {
  const git = findOnPath('git');
  if (!git) return new Set();
  // A checkout writes its files first and the index last.
  await poll(() => !rawStatsOf(path.join(gitDirectory, 'index.lock')), { limitMs: 1000, everyMs: 100 });
  const location = [`--git-dir=${fromRaw(gitDirectory)}`, `--work-tree=${fromRaw(top)}`];
  const args = ['--no-pager', '-c', 'core.fsmonitor=', '-c', 'core.hooksPath=/dev/null', ...location, 'ls-files', '-z'];
  const env = { PATH: caller().env.PATH, GIT_ALLOW_PROTOCOL: 'none', GIT_OPTIONAL_LOCKS: '0' };
  const outcome = await run(git, args, { cwd: '/', env, timeoutMs: 5000 }).catch(() => undefined);
  // A name that is not UTF-8 could be taken for another.
  return new Set(outcome?.status === 0 ? outcome.stdout.split('\0').filter((name) => !name.includes('\ufffd')) : []);
}
