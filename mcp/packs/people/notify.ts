import { notifyDesktop } from '../../../lib/system/desktop.ts';
import { oneLine } from '../../../lib/system/printable.ts';
import type { InboxItem } from './inbox.ts';

/** Shows a desktop notification if it can. The item is in the inbox either way. */
export function notify({ id, kind, workspace, text }: InboxItem, platform = process.platform): Promise<void> {
  const body = oneLine(`From ${workspace}: ${text}`).slice(0, 200);
  return notifyDesktop({ title: `codex-devpod inbox: ${kind} ${id}`, body }, platform);
}
