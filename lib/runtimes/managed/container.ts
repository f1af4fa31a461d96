import type { Container, Engine } from '../../engines/engine.ts';
import { LABELS } from '../../engines/labels.ts';
import { findCheckout } from '../../git/checkout.ts';
import { identityOf } from '../../git/own-git.ts';
import type { ContainerSettings } from '../../settings/table.ts';
import { digestOf } from '../../system/digest.ts';
import type { GitMode } from '../../workspace/git-mounts.ts';
import type { ManagedProject } from './project.ts';

/** Raise this when containers are made differently, so that idle ones are made anew. */
const RECIPE_VERSION = 2;

export async function findManaged(engine: Engine, { folder }: ManagedProject): Promise<Container | undefined> {
  // Podman's filters cannot hold every path.
  const all = await engine.list(LABELS.folder);
  const found = all.filter(({ state, labels }) => state !== 'removing' && labels[LABELS.folder] === folder);
  return found.find(({ state }) => state === 'running') ?? found[0];
}

/** The labels that a container made now would have. */
export function labelsFor(
  { folder }: ManagedProject,
  settings: ContainerSettings,
  git: GitMode,
  imageId = '',
): Record<string, string> {
  const gitDir = findCheckout(folder)?.gitDir;
  return {
    [LABELS.folder]: folder,
    [LABELS.settings]: digestOf(git === 'own' ? settings : [settings, git]),
    // A folder that has become a repository, or another one, needs a git directory of its own.
    [LABELS.makeup]: digestOf([RECIPE_VERSION, imageId, gitDir && identityOf(gitDir)]),
  };
}

/** All else that the container can write is in its mounts, which include its home. */
export function managedLosses(container: Container | undefined): string[] {
  return container?.state === 'running' ? ['Files in /tmp and /var/tmp', 'Running programs'] : [];
}
