import { Catalog, titleOf } from '../conversations/catalog.ts';
import type { Conversation } from '../conversations/index-file.ts';
import type { FoundContainer } from '../engines/engines.ts';
import { Failure } from '../system/errors.ts';
import { lastConversationByFolder } from './activity.ts';
import { commitsAhead } from './commits.ts';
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
  const [containersOf, ahead, dirty] = await Promise.all([
    containersByFolder(),
    commitsAhead(repository, worktrees),
    areDirty(repository, worktrees),
  ]);
  const catalog = new Catalog();
  const lastIn = lastConversationByFolder(catalog);
  return worktrees.map(({ name, folder, branch, lock, isMissing }, index) => ({
    name,
    path: folder,
    branch: branch ?? null,
    container: describeContainer(containersOf(folder)),
    dirty: dirty[index] ?? null,
    ahead: ahead[index] ?? null,
    locked: lock !== undefined && lock !== OUR_LOCK,
    prunable: isMissing,
    lastConversation: describeConversation(lastIn(folder), catalog),
  }));
}

/** In a Compose project, this prefers the container that Codex works in. */
function describeContainer(found: FoundContainer[]): WorktreeStatus['container'] {
  const own = found.filter(({ container }) => container.labels['devcontainer.local_folder']);
  const candidates = own.length > 0 ? own : found;
  const chosen = candidates.find(({ container }) => container.state === 'running') ?? candidates[0];
  return chosen ? { id: chosen.container.id, state: chosen.container.state, runtime: chosen.engine.name } : null;
}

function describeConversation(last: Conversation | undefined, catalog: Catalog): WorktreeStatus['lastConversation'] {
  if (!last) return null;
  const { id, usedAt } = last;
  return { id, shortId: catalog.shortId(id), title: titleOf(last), usedAt: new Date(usedAt).toISOString() };
}

async function areDirty(repository: Repository, worktrees: Worktree[]): Promise<(boolean | null)[]> {
  const verdicts = [];
  for (let at = 0; at < worktrees.length; at += AT_ONCE)
    verdicts.push(...(await Promise.all(worktrees.slice(at, at + AT_ONCE).map((one) => isDirty(repository, one)))));
  return verdicts;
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
