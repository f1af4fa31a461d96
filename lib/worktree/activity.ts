import path from 'node:path';
import type { Catalog } from '../conversations/catalog.ts';
import type { Conversation } from '../conversations/index-file.ts';
import { listLive, liveText } from '../conversations/live.ts';
import { activeRuns } from '../runtimes/active-runs.ts';
import { isWithin } from '../system/paths.ts';
import { recallIfWhole } from '../workspace/memory.ts';

/** Gives a function that finds a worktree's latest conversation. Each workspace's record is read only once. */
export function lastConversationByFolder(catalog: Catalog): (folder: string) => Conversation | undefined {
  const places = new Map<string, string>();
  const isIn = (folder: string, key: string): boolean => {
    const place = places.get(key) ?? placeOf(key);
    places.set(key, place);
    return holds(folder, place);
  };
  return (folder) => catalog.list(({ workspace }) => isIn(folder, workspace)).next().value;
}

/** Whether the workspace with this key belongs to the worktree. Merely mounting its folder does not count. */
export function isWorkspaceIn(folder: string, key: string): boolean {
  return holds(folder, placeOf(key));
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

/** The folder or address by which a workspace was opened. */
function placeOf(key: string): string {
  return recallIfWhole(key).request?.workspace ?? '';
}

function holds(folder: string, place: string): boolean {
  return path.isAbsolute(place) && isWithin(folder, place);
}
