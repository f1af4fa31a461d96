import path from 'node:path';
import { type Checkout, outsideSources } from '../git/checkout.ts';
import { ownGitFolder, ownGitRoot, partsOf, SEED_TARGET } from '../git/own-git.ts';
import { Failure } from '../system/errors.ts';
import { isWithin, realPath } from '../system/paths.ts';
import type { Approval } from './approvals.ts';
import { type Bind, viewsOf } from './binds.ts';

/** Whether a container that we create gets a git directory of its own, or the host's. */
export type GitMode = 'own' | 'shared';

/** The mounts to add to a container that has `mounts`, so that git works in the checkout. Each mounts a folder. */
export function gitMounts(checkout: Checkout, mounts: Bind[], mode: GitMode): Bind[] {
  const { top, gitDir, common, pointer } = checkout;
  // A linked worktree's `.git` is a file, which names a folder that is not in the project.
  const pointedAt = viewsOf(mounts, top).flatMap((view) =>
    pointer === undefined ? [] : { ...view, target: path.posix.resolve(view.target, pointer) },
  );
  const own = partsOf(ownGitFolder(top));
  const wanted =
    mode === 'own'
      ? [...viewsOf(mounts, common), ...pointedAt].map((view) => ({ ...view, source: own.gitDir }))
      : pointedAt.map((view) => ({
          ...view,
          source: common,
          target: path.posix.resolve(view.target, path.relative(gitDir, common)),
        }));
  const isFree = ({ target }: Bind): boolean => !mounts.some((one) => path.posix.resolve('/', one.target) === target);
  const added = [...new Map(wanted.filter(isFree).map((bind) => [bind.target, bind])).values()];
  const seed = mode === 'own' && added.length > 0 ? [{ source: own.seed, target: SEED_TARGET, isReadOnly: true }] : [];
  return [...added, ...seed];
}

/** What the user must allow before a container gets the checkout's repository. */
export function gitPowers(checkout: Checkout, mode: GitMode): Approval[] {
  if (mode === 'shared') return [{ kind: 'shared-git' }];
  return outsideSources(checkout).map((source) => ({ kind: 'read', path: source }));
}

/** The paths at which a container sees the host's git directory, or a part of it. */
export function gitExposures({ common }: Checkout, mounts: Bind[]): Bind[] {
  const parts = mounts.filter(({ source }) => source && isWithin(common, realPath(source)));
  return [...new Map([...viewsOf(mounts, common), ...parts].map((bind) => [bind.target, bind])).values()];
}

export function refuseExposure(checkout: Checkout, mounts: Bind[]): void {
  const [exposure] = gitExposures(checkout, mounts);
  if (!exposure) return;
  throw new Failure('git-exposed', `The container would see this machine's git directory at ${exposure.target}.`, {
    fix: 'Take that mount out of the configuration: git works without it. Or add --git shared.',
  });
}

/** Whether this mounts a container's own git directory, or the objects that it started with. */
export function isOwnGitMount({ source }: Bind): boolean {
  const folder = path.dirname(realPath(source));
  return path.dirname(folder) === realPath(ownGitRoot()) && /\/(git|seed)$/.test(source);
}

/** Version 0.1.0 mounted the host's git directory, with its `worktrees` and a few files read-only. */
export function hasLegacyMounts({ common }: Checkout, binds: Bind[]): boolean {
  return binds.some(({ source, isReadOnly }) => isReadOnly !== false && source === path.join(common, 'worktrees'));
}
