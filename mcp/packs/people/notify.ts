import { oneLine } from '../../../lib/system/printable.ts';
import { findOnPath, run } from '../../../lib/system/processes.ts';
import type { InboxItem } from './inbox.ts';

const LIMIT_MS = 3000;
const APPLE_SCRIPT = ['on run argv', 'display notification (item 2 of argv) with title (item 1 of argv)', 'end run'];

/** Shows a desktop notification if it can. The item is in the inbox either way. */
export async function notify({ id, kind, workspace, text }: InboxItem, platform = process.platform): Promise<void> {
  const title = `codex-devpod inbox: ${kind} ${id}`;
  const body = oneLine(`From ${workspace}: ${text}`).slice(0, 200).toWellFormed();
  const [name, args] =
    platform === 'darwin'
      ? ['osascript', [...APPLE_SCRIPT.flatMap((line) => ['-e', line]), title, body]]
      : ['notify-send', ['--app-name=codex-devpod', '--', title, asPlainBody(body)]];
  const program = findOnPath(name);
  if (program) await run(program, args, { timeoutMs: LIMIT_MS }).catch(() => undefined);
}

/** notify-send expands backslash escapes in a body, and the desktop then reads it as markup. */
function asPlainBody(text: string): string {
  return text.replaceAll('\\', '\\\\').replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
