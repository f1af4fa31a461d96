import { titleOf } from '../../conversations/catalog.ts';
import { topOf } from '../../git/paths.ts';
import { fromAllRuntimes } from '../../runtimes/registry.ts';
import { oneLine } from '../../system/printable.ts';
import { recallAll } from '../../workspace/memory.ts';
import { closedIn, isRestorable } from '../../worktree/closed/record.ts';
import { findRepository, listWorktrees } from '../../worktree/repository.ts';
import { Listing, take } from '../conversations/listing.ts';

/** A value that a shell may offer, and what it means. */
export type Candidate = readonly [value: string, meaning?: string];

const MOST_CONVERSATIONS = 50;

export function conversationCandidates(): Candidate[] {
  const listing = new Listing();
  return take(listing.catalog.list(), MOST_CONVERSATIONS).map((conversation) => [
    listing.catalog.shortId(conversation.id),
    oneLine(`${titleOf(conversation)} (${listing.workspaceOf(conversation).name ?? '?'})`),
  ]);
}

export async function packCandidates(): Promise<Candidate[]> {
  const { PACKS } = await import('../../../mcp/packs/registry.ts');
  return Object.entries(PACKS).map(([name, { describe }]) => [name, describe]);
}

export async function taskCandidates(): Promise<Candidate[]> {
  const { storedTasks } = await import('../task/lookup.ts');
  return storedTasks((tasks) => tasks.where('closedAt IS NULL')).map((task) => [
    task.name,
    oneLine(task.launch.request.copy.source.title),
  ]);
}

/** The worktrees of the repository that the shell is in. */
export function worktreeCandidates(): Candidate[] {
  if (topOf(process.cwd()) === undefined) return [];
  return listWorktrees(findRepository('.')).map(({ name, branch }) => [
    name,
    branch === name ? '' : oneLine(branch ?? 'detached'),
  ]);
}

export function closedCandidates(): Candidate[] {
  if (topOf(process.cwd()) === undefined) return [];
  return closedIn(findRepository('.'))
    .filter(isRestorable)
    .map(({ name }) => [name]);
}

/** The workspaces used before, and those that runtimes list. Only files are read: Tab must not wait for an engine. */
export async function workspaceCandidates(): Promise<Candidate[]> {
  const used = recallAll().flatMap(({ name = '', request }): Candidate[] =>
    request?.workspace === undefined ? [] : [[request.workspace, oneLine(name)]],
  );
  return [...used, ...(await fromAllRuntimes((runtime) => runtime.listWorkspaces?.()))];
}
