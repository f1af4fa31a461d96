import { existsSync } from 'node:fs';
import { type Checkout, findCheckout } from '../../git/checkout.ts';
import { git, type GitOptions } from '../../git/run.ts';
import { hostPath } from '../../system/paths.ts';
import { requireCheckout } from '../plan.ts';
import type { Task } from '../task.ts';

/** Runs git in the host's repository of a task. */
export function gitOf(task: Task): (args: string[], options?: GitOptions) => Promise<string> {
  return (args, options) => git(repositoryFolder(task), args, options);
}

/** A worktree that the task started from may have been closed since. */
export function repositoryFolder({ launch }: Task): string {
  const { top, gitDir, common } = launch.request.copy.source.checkout;
  return existsSync(gitDir) ? top : common;
}

/** The checkout that the user is in, if it is of the task's repository. Otherwise the one that the task started from. */
export function checkoutFor({ launch }: Task): Checkout {
  const { checkout } = launch.request.copy.source;
  const current = findCheckout(hostPath());
  return current?.common === checkout.common ? current : requireCheckout(checkout.top);
}
