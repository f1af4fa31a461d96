import { renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { isAnonymous } from '../../engines/engine.ts';
import { ownGitFolder } from '../../git/own-git.ts';
import { git } from '../../git/run.ts';
import { note, warn } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { statsOf } from '../../system/files.ts';
import { realPath } from '../../system/paths.ts';
import { quote } from '../../system/quote.ts';
import { noteOrigin } from '../repository.ts';
import { cloneName } from '../submodules.ts';
import { checkoutsBelow, removeTree } from '../tree.ts';
import { recreateBranch } from './branches.ts';
import { holdLeftovers, holdOwnGit } from './close.ts';
import { releaseObjects } from './objects.ts';
import { heldAt, placesFor, releasePart } from './parts.ts';
import { type Closed, deleteRecord, type RestoreTarget, save } from './record.ts';
import { chooseTarget } from './target.ts';

/** Brings a closed worktree back, or finishes an interrupted restore. The caller holds the repository's lock. */
export async function restoreWorktree(closed: Closed): Promise<RestoreTarget> {
  const { admin: oldAdmin = '', origin, branches } = closed;
  requireParts(closed, oldAdmin);
  releaseObjects(closed);
  // Until the admin folder is back, names are chosen afresh, since an interrupted restore reserves none.
  const isUnderWay = closed.stage === 'restoring' && !heldAt(closed, 'admin');
  const target = (isUnderWay && closed.target) || (await chooseTarget(closed, oldAdmin));
  // An interrupted restore may have made the held folders point at its own target.
  const linked = closed.target ?? { folder: closed.folder, admin: oldAdmin };
  save(closed, { stage: 'restoring', target });
  const { name, folder, admin } = target;
  const named = branches.map((branch, index) => ({ branch, name: target.branches[index] ?? branch.name }));

  if (!isUnderWay) for (const one of named) await recreateBranch(closed, one.branch, one.name);
  if (heldAt(closed, 'admin')) {
    // A close that still waits for an engine has left the container's git directory in its place.
    if (folder !== closed.folder) holdOwnGit(closed);
    if (!closed.awaitsOwnGit) await holdLeftovers(closed, name, folder);
    const isAsBefore = [target, linked].every((one) => one.folder === closed.folder && one.admin === oldAdmin);
    if (!isAsBefore) await relink(closed, [oldAdmin, linked.admin], target);
    releasePart(closed, 'admin', admin);
  }
  const renamedHead = named.find((one) => one.branch.isCheckedOut && one.name !== one.branch.name);
  // Once the files are back, the user may have switched branches.
  if (renamedHead && (heldAt(closed, 'files') || !closed.hasFiles))
    await git(admin, ['--git-dir=.', 'symbolic-ref', 'HEAD', `refs/heads/${renamedHead.name}`]);
  releasePart(closed, 'own-git', ownGitFolder(folder));
  releasePart(closed, 'files', folder);
  if (origin) {
    const madeBranch = origin.madeBranch && named.some((one) => one.branch.name === origin.name && one.name === name);
    noteOrigin(admin, { name, madeBranch });
  }
  for (const place of placesFor(closed, 'objects')) removeTree(place);
  deleteRecord(closed);
  describe(closed, target);
  return target;
}

function requireParts(closed: Closed, oldAdmin: string): void {
  if (closed.stage !== 'closed') return;
  const lost = [...(closed.hasFiles ? (['files'] as const) : []), 'admin' as const].find((one) => !heldAt(closed, one));
  if (!lost) return;
  const original = lost === 'files' ? closed.folder : oldAdmin;
  throw new Failure('damaged-state', `What was ${original} is in none of: ${placesFor(closed, lost).join(', ')}`, {
    fix: 'If it is on a disk that is not mounted, mount that. `codex-devpod worktree restore --json` shows what is held.',
  });
}

/** Makes the held folders point at each other's new places. The old ones may be another worktree's now. */
async function relink(closed: Closed, oldAdmins: string[], { folder, admin }: RestoreTarget): Promise<void> {
  const [heldFiles, heldAdmin = ''] = [heldAt(closed, 'files'), heldAt(closed, 'admin')];
  writePointer(path.join(heldAdmin, 'gitdir'), path.join(folder, '.git'));
  if (!heldFiles) return;
  writePointer(path.join(heldFiles, '.git'), `gitdir: ${admin}`);
  for (const checkout of checkoutsBelow(heldFiles)) {
    const clone = oldAdmins.map((old) => cloneName(checkout, old)).find(Boolean);
    const config = clone && path.join(realPath(heldAdmin), clone, 'config');
    // A container may have replaced the config file with a link.
    if (!config || realPath(config) !== config || !statsOf(config)) continue;
    const place = path.join(folder, path.relative(heldFiles, checkout));
    await git(closed.main, ['config', '--file', config, 'core.worktree', place]);
    writePointer(path.join(checkout, '.git'), `gitdir: ${path.join(admin, clone)}`);
  }
}

/** Unlike `writeAtomically`, this lets a container's user read the file, and a second try removes the first's draft. */
function writePointer(file: string, text: string): void {
  const draft = `${file}.codex-devpod-draft`;
  rmSync(draft, { force: true });
  writeFileSync(draft, `${text}\n`, { flag: 'wx' });
  renameSync(draft, file);
}

function describe(closed: Closed, { name, folder, branches }: RestoreTarget): void {
  const isRenamed = name !== closed.name;
  const as = isRenamed ? ` as ${name}, since its name or folder has been taken,` : '';
  note(`Restored ${closed.name}${as} in ${folder}.`);
  if (!closed.hasFiles)
    note('Its folder was gone when it was closed. If it was moved, run `git worktree repair` in it.');
  for (const [index, { name: old }] of closed.branches.entries()) {
    if (branches[index] !== old)
      warn(`The branch ${old} has been taken or has moved. What it had is on ${branches[index]}.`);
  }
  const loose = closed.volumes.filter((volume) => isRenamed || isAnonymous(volume.name));
  if (loose.length > 0)
    warn(
      `Its next containers will not mount these volumes, which are kept: ${loose.map((one) => one.name).join(', ')}`,
    );
  note(`Open it with \`codex-devpod worktree open ${quote(name)}\`.`);
}
