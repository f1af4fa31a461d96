import path from 'node:path';
import { runScript } from '../../link/link.ts';
import { unattended } from '../../system/dialog.ts';
import { isWithin, realPath } from '../../system/paths.ts';
import { fromRaw, type RawPath } from '../../system/raw-path.ts';
import type { OpenOptions, Workspace } from '../workspace.ts';

/** The path comes as octal escapes, since it may not be UTF-8. The dot keeps a final line break. */
const HAND_OVER = `
folder=$(printf "$escaped.") && folder=\${folder%.}
chown -h "$owner" "$folder" || chmod o+rwx "$folder"`;
const MOST_FOLDERS = 20;

/** The part of a `WorkspaceTarget` that is needed here. */
export interface Reachable {
  open(options: OpenOptions): Promise<Pick<Workspace, 'link'> & Partial<Workspace>>;
}

/**
 * Has the workspace make these folders writable for us. On Linux, what a container's root makes belongs to root, and the
 * host's git still obeys it. The workspace may refuse, so the caller must try its change again and judge by that.
 */
export async function handOver(target: Reachable, folders: RawPath[]): Promise<void> {
  const { link, binds, hostFolder, directory } = await unattended(() => target.open({ mayStart: false }));
  const mounts = binds ?? (hostFolder && directory ? [{ source: hostFolder, target: directory }] : []);
  try {
    for (const folder of folders.slice(0, MOST_FOLDERS)) {
      for (const mount of mounts) {
        const source = realPath(mount.source);
        if (!mount.source || !isWithin(source, fromRaw(folder))) continue;
        const below = Buffer.from(folder, 'latin1').subarray(Buffer.byteLength(source));
        const bytes = [...Buffer.from(path.posix.join(mount.target, '/')), ...below];
        const escaped = bytes.map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('');
        await runScript(link, { text: HAND_OVER, variables: { escaped, owner: String(process.getuid?.()) } });
      }
    }
  } finally {
    await link.close();
  }
}
