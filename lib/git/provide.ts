import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { withLock } from '../store/lock.ts';
import { warn } from '../system/dialog.ts';
import { Failure, messageOf } from '../system/errors.ts';
import { saving } from '../system/files.ts';
import { run } from '../system/processes.ts';
import { type Checkout, handBack } from './checkout.ts';
import { GitExchange } from './exchange/exchange.ts';
import { ExchangeState } from './exchange/progress.ts';
import { hostLocation, isStillThere, ownGitFolder, partsOf, readOrigin, SEED_TARGET, writeOrigin } from './own-git.ts';
import { hostLink } from './run.ts';
import { seedRepository } from './seed.ts';
import { unexchangedWork } from './unexchanged.ts';

/** Makes the checkout's own git directory. An existing one is kept, since it may hold work. */
export async function provideOwnGit(checkout: Checkout): Promise<void> {
  const folder = ownGitFolder(checkout.top);
  const provide = async (): Promise<void> => {
    const origin = readOrigin(folder);
    const isWhole = Object.values(partsOf(folder)).every((part) => existsSync(part));
    if (origin?.gitDir === checkout.gitDir && isStillThere(origin) && isWhole) return;
    if (existsSync(folder)) await setAside(folder, origin);
    const draft = `${folder}.draft`;
    rmSync(draft, { recursive: true, force: true });
    try {
      await fill(draft, checkout);
      renameSync(draft, folder);
    } catch (cause) {
      throw new Failure('no-own-git', `Cannot make a git directory for ${checkout.top}. ${messageOf(cause)}`, {
        fix: cause instanceof Failure ? cause.fix : 'Check that `git status` works there, and that the disk has room.',
        cause,
      });
    } finally {
      rmSync(draft, { recursive: true, force: true });
    }
  };
  await withLock(folder, provide, { activity: 'making a git directory' });
}

/** Fills the draft of an own git directory. No container has seen it, so the host's git can safely run there. */
async function fill(draft: string, checkout: Checkout): Promise<void> {
  const { gitDir, seed } = partsOf(draft);
  saving(gitDir, () => writeOrigin(draft, checkout));
  const seeded: string[] = [];
  const exchange = new GitExchange({
    folder: draft,
    host: hostLocation(checkout),
    workspace: { gitDir, common: gitDir, workTree: checkout.top, seed },
    link: () => hostLink(checkout.gitDir),
    onKept: () => undefined,
    async seed(host, own) {
      await seedRepository(host, own);
      seeded.push(path.relative(gitDir, own.location.gitDir));
    },
  });
  await exchange.run().finally(() => exchange.close());
  for (const inner of seeded)
    writeFileSync(path.join(gitDir, inner, 'objects/info/alternates'), `${path.join(SEED_TARGET, inner, 'objects')}\n`);
  // The container's user may have any id. The folder above keeps the host's other users out.
  await Promise.all([
    run('chmod', ['-R', 'a+rwX', gitDir]),
    // The seed's files are hard links to the host's own, so only the modes of its folders change.
    run('find', [seed, '-type', 'd', '-exec', 'chmod', 'a+rx', '{}', '+']),
  ]);
  await handBack(gitDir, checkout.top);
  new ExchangeState(draft, hostLocation(checkout), gitDir).acceptWorkspace();
}

/** Moves away a directory that was made for an earlier repository, whose branches must not reach the new one. */
async function setAside(folder: string, origin: Checkout | undefined): Promise<void> {
  const aside = `${folder}.${Date.now()}`;
  const hasWork = !origin || unexchangedWork(folder).length > 0;
  renameSync(folder, aside);
  if (!hasWork) return void (await run('rm', ['-rf', aside], { timeoutMs: 120_000 }));
  warn(`The container's earlier git directory may hold work that was never exchanged. It is kept in ${aside}.`);
}
