import { Catalog, titleOf } from './catalog.ts';
import { type Activity, openConversations, holderProcess } from './claims.ts';

/** A conversation that a command has open, or that is at work. */
export interface LiveConversation {
  id: string;
  shortId: string;
  title: string;
  /** Its workspace's key. */
  workspace: string;
  state: Activity | 'idle';
  /** The command that has it open. Null for a turn that was left running. */
  pid: number | null;
  /** The process that has it loaded: the service, or a command that runs without one. */
  holderPid: number;
}

export function listLive(): LiveConversation[] {
  const holders = openConversations();
  if (holders.size === 0) return [];
  const catalog = new Catalog();
  return catalog.withIds([...holders.keys()]).flatMap((conversation) => {
    const { id, workspace } = conversation;
    const holder = holders.get(id);
    if (!holder) return [];
    const pid = holder.clientPid === null ? null : holderProcess(holder);
    const title = titleOf(conversation);
    return {
      id,
      shortId: catalog.shortId(id),
      title,
      workspace,
      state: holder.activity ?? 'idle',
      pid,
      holderPid: holder.pid,
    };
  });
}

export function liveText({ title, shortId, pid }: Pick<LiveConversation, 'title' | 'shortId' | 'pid'>): string {
  return `"${title}" (${shortId}), ${pid === null ? 'whose turn was left running' : `in process ${pid}`}`;
}
