import { type Container, mountsOf } from '../../engines/engine.ts';
import { findCheckout } from '../../git/checkout.ts';
import { announce } from '../../system/dialog.ts';
import { gitExposures, type GitMode, hasLegacyMounts, isOwnGitMount } from '../../workspace/git-mounts.ts';

/** The label of a container that was made with `--git shared`. */
export const SHARED_GIT_LABEL = 'codex-devpod.shared-git';

/** Why a container's mounts for git are unfit, worded to follow its name. Mounts cannot change once it is made. */
export function reasonToReplace(container: Container, folder: string, wanted: GitMode | undefined): string | undefined {
  if (container.binds.some(isOwnGitMount)) return wanted === 'shared' ? 'has a git directory of its own' : undefined;
  const checkout = findCheckout(folder);
  if (!checkout) return undefined;
  if (hasLegacyMounts(checkout, container.binds)) return "was made by version 0.1.0, and has this machine's .git";
  const isExposed = wanted === 'own' && gitExposures(checkout, mountsOf(container)).length > 0;
  return isExposed ? "has this machine's .git" : undefined;
}

export function mentionSharedGit({ labels }: Container, name: string, wanted: GitMode | undefined): void {
  if (wanted === undefined && labels[SHARED_GIT_LABEL])
    announce(
      `The container of ${name} was made with --git shared. To take your .git away from it, add --git own once.`,
    );
}
