import path from 'node:path';
import { type Checkout, findCheckout } from '../git/checkout.ts';
import { harmlessVariables } from '../link/route.ts';
import type { Launch, TaskPlan } from '../runs/run.ts';
import { findProject, projectName, realFolder } from '../runtimes/devcontainer/project.ts';
import { rememberedSettings } from '../runtimes/managed/isolation.ts';
import { mergeSettings, notManaged } from '../runtimes/managed/settings.ts';
import { findPlace } from '../runtimes/places/choose.ts';
import { agreeOnPlace } from '../runtimes/places/consent.ts';
import { isAddress } from '../runtimes/registry.ts';
import { startFolderOf } from '../runtimes/select.ts';
import { Failure, hasCode, usageFailure } from '../system/errors.ts';
import { isWithin } from '../system/paths.ts';
import type { ClusterWishes } from '../workspace/copy.ts';
import { managedKey } from '../workspace/keys.ts';
import type { WorkspaceRequest } from '../workspace/workspace.ts';

const PARALLEL_ON_A_CLUSTER = 50;

/** What the user has said about tasks, apart from their prompts. */
export interface TaskWishes extends Omit<TaskPlan, 'place' | 'isGated'> {
  on?: string | undefined;
  forPods?: ClusterWishes;
}

export type TaskTemplate = Launch & { tasks: TaskPlan };

/** The part of a launch that starts tasks. It reaches their place, and asks all that their start would ask. */
export async function planTasks(
  request: WorkspaceRequest,
  { on, forPods = {}, ...wishes }: TaskWishes,
): Promise<Pick<TaskTemplate, 'key' | 'name' | 'request' | 'tasks' | 'variables'>> {
  if (isAddress(request.workspace ?? ''))
    throw usageFailure(
      `A task starts from a repository on this machine, not from ${request.workspace}.`,
      'Say where it runs with --on.',
    );
  if (request.git) throw usageFailure('A task always has a git of its own.', 'Leave out --git.');
  const start = realFolder(startFolderOf(request));
  const { top } = requireCheckout(start);
  const found = await findProject(start, request.config).catch((error: unknown) => {
    if (!hasCode(error, 'no-devcontainer') || request.config !== undefined) throw error;
  });
  // A devcontainer above the repository would need files that no task has.
  const project = found && isWithin(top, found.folder) ? found : undefined;
  const folder = project?.folder ?? top;
  const key = project?.key ?? managedKey(folder);
  const name = project ? projectName(project) : path.basename(folder);

  const given = request.container;
  const settings = project ? {} : mergeSettings(rememberedSettings(key), given);
  const named = await findPlace(on, request.runtime, forPods);
  if (named.kind === 'account' && request.user)
    throw usageFailure('--user names a user in a container.', 'Write ssh://USER@HOST.');
  if (named.kind === 'cluster' && request.user)
    throw usageFailure(
      'A pod has one user for all commands.',
      'Set "remoteUser" in devcontainer.json in place of --user.',
    );
  const isManaged = !project && named.kind === 'engine';
  if (!isManaged && !['default', 'gate'].includes(given?.network ?? 'default')) throw notManaged('network', name);
  const network = given?.network ?? (isManaged && settings.network !== 'gate' ? settings.network : undefined);
  const { place, isGated } = await agreeOnPlace(named, { folder, project, network });
  const container = isManaged
    ? { ...settings, network: isGated || network === 'default' ? undefined : network }
    : undefined;
  const { user, workdir } = request;
  const parallel = wishes.parallel ?? (place.kind === 'cluster' ? PARALLEL_ON_A_CLUSTER : undefined);
  return {
    key,
    name,
    tasks: { ...wishes, parallel, place, isGated },
    request: { runtime: 'auto', workspace: folder, config: project?.configFile, user, workdir, container },
    // The service may have to sign in to the place after this terminal has gone.
    variables: harmlessVariables(['SSH_AUTH_SOCK']),
  };
}

export function requireCheckout(folder: string): Checkout {
  const checkout = findCheckout(folder);
  if (checkout) return checkout;
  throw new Failure('no-repository', `${folder} is in no git repository, and a task works on a copy of one.`, {
    fix: 'Run `git init`, and commit your files.',
  });
}
