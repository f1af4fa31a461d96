import { Catalog, titleOf } from '../conversations/catalog.ts';
import type { FoundContainer } from '../engines/engines.ts';
import { tryGit } from '../git/run.ts';
import { Failure } from '../system/errors.ts';
import { conversationsIn } from './activity.ts';
import { headOf } from './commits.ts';
import { containersByFolder } from './containers.ts';
import { looseFiles } from './files.ts';
import { listWorktrees, OUR_LOCK, type Repository, requireConnected, type Worktree } from './repository.ts';

const AT_ONCE = 8;

/** A worktree as `worktree list --json` prints it. */
export interface WorktreeStatus {
  name: string;
  path: string;
  branch: string | null;
  container: { id: string; state: string; runtime: string } | null;
  /** Null where git cannot tell. */
  dirty: boolean | null;
  ahead: number | null;
  locked: boolean;
  prunable: boolean;
  lastConversation: { id: string; shortId: string; title: string; usedAt: string } | null;
}

export async function worktreeStatuses(repository: Repository): Promise<WorktreeStatus[]> {
  const worktrees = listWorktrees(repository);
  const containersOf = await containersByFolder();
  const catalog = new Catalog();
  const rows: WorktreeStatus[] = [];
  while (worktrees.length > 0) {
    const batch = worktrees.splice(0, AT_ONCE);
    rows.push(...(await Promise.all(batch.map((one) => describe(repository, one, containersOf(one.folder), catalog)))));
  }
  return rows;
}

async function describe(
  repository: Repository,
  worktree: Worktree,
  found: FoundContainer[],
  catalog: Catalog,
): Promise<WorktreeStatus> {
  const { name, folder, branch, lock, isMissing } = worktree;
  const [dirty, ahead] = await Promise.all([
    isDirty(repository, worktree),
    tryGit(repository.main, ['rev-list', '--count', `HEAD..${headOf(worktree)}`, '--']),
  ]);
  // In a Compose project, prefer the container that Codex works in.
  const own = found.filter(({ container }) => container.labels['devcontainer.local_folder']);
  const candidates = own.length > 0 ? own : found;
  const chosen = candidates.find(({ container }) => container.state === 'running') ?? candidates[0];
  const [last] = conversationsIn(folder, catalog);
  return {
    name,
    path: folder,
    branch: branch ?? null,
    container: chosen ? { id: chosen.container.id, state: chosen.container.state, runtime: chosen.engine.name } : null,
    dirty,
    ahead: ahead.status === 0 ? Number(ahead.stdout) : null,
    locked: lock !== undefined && lock !== OUR_LOCK,
    prunable: isMissing,
    lastConversation: last
      ? {
          id: last.id,
          shortId: catalog.shortId(last.id),
          title: titleOf(last),
          usedAt: new Date(last.usedAt).toISOString(),
        }
      : null,
  };
}

async function isDirty({ main }: Repository, worktree: Worktree): Promise<boolean | null> {
  try {
    requireConnected(worktree);
    const { modified, untracked } = await looseFiles(worktree, main);
    return modified.length + untracked.length > 0;
  } catch (error) {
    if (error instanceof Failure) return null;
    throw error;
  }
}
