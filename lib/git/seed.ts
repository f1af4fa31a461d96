import { cpSync, mkdirSync, readdirSync, rmdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { statsOf } from '../system/files.ts';
import { realPath } from '../system/paths.ts';
import { objectFolders } from './checkout.ts';
import type { SideState } from './exchange/objects.ts';
import type { Side } from './exchange/side.ts';
import { HEAD, headCommit, isRef, SPARSE } from './exchange/snapshot.ts';
import { linkLfsObjects, linkObjects } from './object-files.ts';

/** Fills an empty repository that no container has seen yet, by writing its files. */
export async function seedRepository(host: SideState, own: Side): Promise<void> {
  const { gitDir, seed = '' } = own.location;
  const from = host.side.location;
  const write = (name: string, bytes: string): void => writeFileSync(path.join(gitDir, name), bytes, 'latin1');
  const copy = (source: string): void => {
    const options = { recursive: true, verbatimSymlinks: true, preserveTimestamps: true };
    if (statsOf(source)) cpSync(source, path.join(gitDir, path.basename(source)), options);
  };
  const refs = [...host.items].filter(([key]) => isRef(key)).sort(([a], [b]) => (a < b ? -1 : 1));
  write('packed-refs', `# pack-refs with: sorted \n${refs.map(([ref, id]) => `${id} ${ref}\n`).join('')}`);
  const head = host.items.get(HEAD) ?? '';
  write('HEAD', isRef(head) ? `ref: ${head}\n` : `${head}\n`);
  if (host.shallow.length > 0) write('shallow', `${host.shallow.join('\n')}\n`);
  const hooks = path.join(from.common, 'hooks');
  if (statsOf(hooks)?.isSymbolicLink()) rmdirSync(path.join(gitDir, 'hooks'));
  copy(hooks);
  // The index knows the files' times, which spares the first `git status` a read of every file.
  const isIndex = (name: string): boolean => !host.operation && /^(index|sharedindex\.\w+)$/.test(name);
  for (const name of readdirSync(from.gitDir).filter(isIndex)) copy(realPath(path.join(from.gitDir, name)));

  mkdirSync(path.join(seed, 'objects'), { recursive: true });
  for (const objects of objectFolders(from.common)) linkObjects(objects, path.join(seed, 'objects'));
  linkLfsObjects(path.join(from.common, 'lfs/objects'), path.join(seed, 'lfs/objects'));
  const [mode, patterns = ''] = host.items.get(SPARSE)?.split(/\n(.*)/s) ?? [];
  if (mode) write('info/sparse-checkout', patterns);
  await own.run([
    ['borrow_seed'],
    // Root and the container's user may both run git there, and the host's user removes the directory in the end.
    ['set_config', 'core.sharedRepository', '0666'],
    ...(mode
      ? [
          ['set_config', 'core.sparseCheckout', 'true'],
          ['set_config', 'core.sparseCheckoutCone', mode],
        ]
      : []),
    // An operation that is under way stays on the host, so the index starts from HEAD.
    ...(host.operation && headCommit(host.items) ? [['git', 'read-tree', 'HEAD']] : []),
  ]);
}
