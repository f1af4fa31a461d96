import path from 'node:path';
import { type Fields, fieldsOf, isFields, objectsOf } from '../system/fields.ts';
import { listFolder } from '../system/files.ts';
import { isWithin, realPath, statePath } from '../system/paths.ts';
import { recallIn } from '../workspace/memory.ts';

// Codex stores a conversation under its workspace's anchor. An editor knows it by the project's folder.

/** The anchors of the workspaces of these folders. */
export function anchorsOf(folders: string[]): string[] {
  const real = folders.map(realPath);
  return listFolder(realPath(statePath('workspaces')))
    .map((stateFolder) => path.join(stateFolder, 'anchor'))
    .filter((anchor) => real.includes(folderOf(anchor)));
}

/** Changes a stored conversation, or a list of them, to name its project's folder. */
export function showFolders(result: Fields): Fields {
  for (const holder of [result, result.thread, ...objectsOf(result.data).flatMap((one) => [one, one.thread])]) {
    const { cwd } = fieldsOf(holder);
    if (isFields(holder) && typeof cwd === 'string') holder.cwd = folderOf(cwd);
  }
  return result;
}

/** A task's conversation and a remote workspace have no folder on the host, and keep their anchor. */
function folderOf(anchor: string): string {
  if (path.basename(anchor) !== 'anchor' || !isWithin(realPath(statePath()), anchor)) return anchor;
  const { workspace = '', copy } = recallIn(path.dirname(anchor)).request ?? {};
  return path.isAbsolute(workspace) && !copy ? workspace : anchor;
}
