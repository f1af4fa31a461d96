import { existsSync } from 'node:fs';
import { withVoidClaims } from '../conversations/claims.ts';
import { isStillThere, ownGitFolder, ownGitRoot, readOrigin } from '../git/own-git.ts';
import { unexchangedWork } from '../git/unexchanged.ts';
import { cleanCache, cleanWorkspace, isStaleLock, Sweep } from '../provision/clean.ts';
import { DEFAULT_POLICY, validatePolicy } from '../provision/policy.ts';
import { abandonedDevcontainers, cleanImages } from '../runtimes/devcontainer/clean.ts';
import { fromAllRuntimes } from '../runtimes/registry.ts';
import { selectWorkspace } from '../runtimes/select.ts';
import { listStacks } from '../runtimes/stacks.ts';
import { requestOf } from '../session/spec.ts';
import { type Settings, settingsIn } from '../settings/table.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { unattended } from '../system/dialog.ts';
import { listFolder } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { statePath } from '../system/paths.ts';
import { printable } from '../system/printable.ts';
import { sizeText } from '../system/wording.ts';
import { cleanModels } from '../transcription/clean.ts';
import { damagedRecords } from '../workspace/memory.ts';
import type { Removal } from '../workspace/workspace.ts';
import { listClosed } from '../worktree/closed/record.ts';
import { isOwnGitInUse } from '../worktree/container-git.ts';
import { ownSize, removeTree } from '../worktree/tree.ts';
import type { Definition, Invocation } from './command.ts';
import { jsonText, printAsIs } from './output.ts';
import { sweepClosed } from './worktree/held.ts';

export const command: Definition = {
  remark: 'With a workspace named, it also removes our Codex there.',
  settings: [...settingsIn('Workspace'), 'remote-dir', 'yes'],
  options: ['dry-run', 'json'],
  onlyFindsWorktree: true,
  run,
};

async function run({ options, typed, cleanup }: Invocation): Promise<void> {
  const sweep = new Sweep(options['dry-run'] ?? false);
  // The workspace comes first, so that a mistyped name fails before anything is removed.
  if (typed.workspace !== undefined) await sweepWorkspace(sweep, options, cleanup);
  await sweepClosed(sweep, typed.yes ?? false);
  await sweepAbandoned(sweep, typed.yes ?? false);
  await sweepOwnGit(sweep, typed.yes ?? false);
  for (const { message, fix } of damagedRecords()) sweep.kept.push(`${message} ${fix}`);
  await cleanCache(sweep);
  await cleanModels(sweep);
  const locks = listFolder(statePath('workspaces')).map((folder) => `${folder}/start.lock`);
  sweep.discard('Stale locks', locks.filter(isStaleLock));
  await withVoidClaims((files) => sweep.discard('Stale locks', files));
  printAsIs(options.json ? asJson(sweep) : printable(asText(sweep)));
}

async function sweepWorkspace(sweep: Sweep, options: Settings, cleanup: Cleanup): Promise<void> {
  const { remoteDir } = validatePolicy({ ...DEFAULT_POLICY, remoteDir: options['remote-dir'] });
  const target = await selectWorkspace(requestOf(options));
  if (target.planRemoval) return void (await sweepContainer(sweep, await target.planRemoval()));
  const { link } = await unattended(() => target.open({ mayStart: false }));
  cleanup.add(() => link.close());
  if (!target.abilities.isHost) await cleanWorkspace(sweep, link, target.name, remoteDir);
}

/** Removes the containers of folders that are gone, and then the images that no container uses. */
async function sweepAbandoned(sweep: Sweep, isForced: boolean): Promise<void> {
  const managed = await fromAllRuntimes((runtime) => runtime.listAbandoned?.());
  const removals: (Removal & { ids?: string[] })[] = [
    ...managed,
    ...abandonedDevcontainers((await listStacks()).stacks),
  ];
  const goneIds = [];
  // A folder that is gone may only have moved, or be on a drive that is not mounted.
  for (const removal of removals) {
    if (!isForced) sweep.kept.push(`${removal.title}: ${removal.folder} is gone. If that is for good, add --yes`);
    else if (await sweepContainer(sweep, removal)) goneIds.push(...(removal.ids ?? []));
  }
  await cleanImages({
    isDryRun: sweep.isDryRun,
    // A closed worktree's image may be needed to remove the files that its root owns.
    neededIds: listClosed(() => undefined).flatMap(({ image }) => image?.id ?? []),
    goneIds,
    isHeld: (lock) => existsSync(lock) && !isStaleLock(lock),
    count: (what, bytes) => sweep.count(what, bytes),
    keep: (what) => sweep.kept.push(what),
  });
}

async function sweepContainer(sweep: Sweep, { title, run: remove }: Removal): Promise<boolean> {
  const isRemoved = await remove({
    isDryRun: sweep.isDryRun,
    discard: (files) => sweep.discard(title, files),
    count: (bytes) => sweep.count(title, bytes),
  });
  if (!isRemoved) sweep.kept.push(`${title}: a session uses it`);
  return isRemoved;
}

function asText({ removed, kept, isDryRun }: Sweep): string {
  const total = [...removed.values()].reduce((sum, bytes) => sum + bytes, 0);
  const summary = `${isDryRun ? 'Would free' : 'Freed'} ${sizeText(total)}.`;
  return [
    ...[...removed].map(([what, bytes]) => `${sizeText(bytes).padStart(8)}  ${what}`),
    ...kept.map((what) => `${'kept'.padStart(8)}  ${what}`),
    removed.size > 0 ? summary : 'There is nothing to remove.',
  ].join('\n');
}

function asJson({ removed, kept, isDryRun }: Sweep): string {
  const entries = [...removed].map(([what, bytes]) => ({ what, bytes }));
  return jsonText({ dryRun: isDryRun, removed: entries, kept });
}

/** The part of `clean` that frees the git directories which no container mounts. Without `--yes` it only reports. */
async function sweepOwnGit(sweep: Sweep, isForced: boolean): Promise<void> {
  for (const folder of listFolder(ownGitRoot())) {
    const origin = ifPossible(() => readOrigin(folder));
    if (!origin || /\.(draft|lock)$/.test(folder)) continue;
    const isOrphan = folder !== ownGitFolder(origin.top) || !isStillThere(origin);
    if (!isForced && !isOrphan) continue;
    const what = `The container's git directory for ${origin.top}`;
    if (await isOwnGitInUse(folder, origin.top)) continue;
    if (!isForced) sweep.kept.push(`${what}: that repository is gone. If that is for good, add --yes`);
    else if (!isOrphan && unexchangedWork(folder).length > 0)
      sweep.kept.push(`${what}: it may hold work. The next start there exchanges it`);
    else {
      const bytes = ownSize(folder);
      if (sweep.isDryRun || removeTree(folder)) sweep.count(what, bytes);
      else sweep.kept.push(`${what}: some files in ${folder} are not yours to remove`);
    }
  }
}
