import path from 'node:path';
import { Catalog, titleOf } from '../conversations/catalog.ts';
import { openConversations } from '../conversations/claims.ts';
import type { Conversation } from '../conversations/index-file.ts';
import { isWithin } from '../system/paths.ts';
import { recallIfWhole } from '../workspace/memory.ts';
import { liveRuns } from '../workspace/planted/watches.ts';

/** The conversations that ran in a worktree, latest first. */
export function conversationsIn(folder: string, catalog = new Catalog()): Generator<Conversation, undefined> {
  const verdicts = new Map<string, boolean>();
  return catalog.list(({ workspace: key }) => {
    if (!verdicts.has(key)) {
      const place = recallIfWhole(key).request?.workspace ?? '';
      verdicts.set(key, path.isAbsolute(place) && isWithin(folder, place));
    }
    return verdicts.get(key) === true;
  });
}

/** One line for each process that has Codex open in a worktree. */
export function liveConversations(folder: string): string[] {
  const runs = liveRuns().filter(({ folders }) => folders.some((mounted) => isWithin(folder, mounted)));
  const titles = new Map(runs.map(({ pid }) => [pid, 'a new conversation']));
  const holders = openConversations();
  for (const conversation of holders.size > 0 ? conversationsIn(folder) : []) {
    const holder = holders.get(conversation.id);
    if (holder) titles.set(holder.pid, `"${titleOf(conversation)}"`);
  }
  return [...titles].map(([pid, title]) => `${title}, in process ${pid}`);
}
