import { COMPOSE_PROJECT, type Container, type Engine } from '../../engines/engine.ts';
import type { Checkout } from '../../git/checkout.ts';
import { realPath } from '../../system/paths.ts';
import type { Approval } from '../../workspace/approvals.ts';
import { isOwnGitMount } from '../../workspace/git-mounts.ts';
import { sharedCodexFolder } from '../../workspace/shared-codex.ts';
import { SHARED_GIT_LABEL } from './git-mode.ts';
import { hostPathPowers } from './powers.ts';

/** A container, then the other containers of its Compose project. */
export async function stackOf(engine: Engine, container: Container): Promise<Container[]> {
  const name = container.labels[COMPOSE_PROJECT];
  const stack = name === undefined ? [] : await engine.list(`${COMPOSE_PROJECT}=${name}`);
  return [container, ...stack.filter(({ id }) => id !== container.id)];
}

/** An engine follows links anew at each start, and the workspace may have put a link where a mount's source was. */
export function realMountPowers(stack: Container[], projectFolder: string, checkout?: Checkout): Approval[] {
  const ours = [realPath(sharedCodexFolder())];
  if (checkout?.pointer !== undefined) ours.push(checkout.top);
  // A worktree's repository is approved with `--git shared`.
  if (checkout && stack[0]?.labels[SHARED_GIT_LABEL]) ours.push(checkout.common);
  return stack
    .flatMap(({ binds }) => binds)
    .filter((bind) => !isOwnGitMount(bind) && !ours.includes(realPath(bind.source)))
    .flatMap(({ source }) => hostPathPowers('mount', source, projectFolder));
}
