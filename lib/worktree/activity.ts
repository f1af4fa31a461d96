import path from 'node:path';
import { Catalog } from '../conversations/catalog.ts';
import type { Conversation } from '../conversations/index-file.ts';
import { listLive, liveText } from '../conversations/live.ts';
import { activeRuns } from '../runtimes/active-runs.ts';
import { isWithin } from '../system/paths.ts';
import { recallIfWhole } from '../workspace/memory.ts';

/** The conversations that ran in a worktree, latest first. */
export function conversationsIn(folder: string, catalog = new Catalog()): Generator<Conversation, undefined> {
  const verdicts = new Map<string, boolean>();
  return catalog.list(({ workspace: key }) => {
    if (!verdicts.has(key)) verdicts.set(key, isWorkspaceIn(folder, key));
    return verdicts.get(key) === true;
  });
}

/** Whether the workspace with this key belongs to the worktree. Merely mounting its folder does not count. */
export function isWorkspaceIn(folder: string, key: string): boolean {
  const place = recallIfWhole(key).request?.workspace ?? '';
  return path.isAbsolute(place) && isWithin(folder, place);
}

/** One line for each conversation that is open or at work in a worktree. */
export async function liveConversations(folder: string): Promise<string[]> {
  const runs = await activeRuns(folder);
  const live = listLive().filter(({ workspace }) => isWorkspaceIn(folder, workspace));
  const unnamed = runs.filter(({ pid }) => !live.some(({ holderPid }) => holderPid === pid));
  return [
    ...live.map(liveText),
    ...unnamed.map(({ pid, isService }) => `a new conversation${isService ? ' or a run' : `, in process ${pid}`}`),
  ];
}
