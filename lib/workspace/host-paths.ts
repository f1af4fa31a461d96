// A path on the host that leads through a mounted folder must not leave it: the workspace can put a link anywhere there.
import path from 'node:path';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { readBytes, saving, writeAtomically } from '../system/files.ts';
import { readStart, replaceFile } from '../system/no-links.ts';
import { hostPath, realPath } from '../system/paths.ts';
import { fromRaw, toRaw } from '../system/raw-path.ts';
import { isReachableFrom } from '../system/reach.ts';
import { allStoredReaches, canWrite, type Reach } from './planted/reach.ts';

/** The path with its links resolved. Throws if it leaves a folder that any opened workspace can write. */
export function confinedPath(file: string): string {
  return follow(file).real;
}

/** `readBytes` for a file that the user named. */
export function readConfined(file: string, mostBytes: number, expected?: Reach): Buffer | undefined {
  const { real, isMounted } = follow(file, expected);
  if (!isMounted) return readBytes(hostPath(file), mostBytes);
  try {
    return readStart(real, mostBytes);
  } catch (cause) {
    if (hasCode(cause, 'ENOENT', 'ENOTDIR')) return undefined;
    const fix = 'Check that it is a file and that you may read it.';
    throw new Failure('unreadable-file', `Cannot read ${file}: ${messageOf(cause)}`, { fix, cause });
  }
}

/** `writeAtomically` for a file that the user named. If the file itself is a link, the link is replaced. */
export function writeConfined(file: string, text: string, expected?: Reach): void {
  const { real, isMounted } = follow(path.dirname(file), expected);
  if (!isMounted) return writeAtomically(hostPath(file), text);
  const target = path.join(real, path.basename(file));
  saving(target, () => replaceFile(target, text, 0o600));
}

/** `expected` is the reach of a workspace that may not have been opened yet. */
function follow(file: string, expected?: Reach): { real: string; isMounted: boolean } {
  const given = hostPath(file);
  const real = realPath(given);
  let isMounted = false;
  for (const reach of [...allStoredReaches(), ...(expected ? [expected] : [])]) {
    const root = reach.roots.map(fromRaw).find((folder) => isReachableFrom(folder, given));
    if (root === undefined) continue;
    isMounted = true;
    if (real === given || canWrite(reach, toRaw(real))) continue;
    const problem = `${given} passes through a link that leads out of the workspace's files in ${root}, to ${real}.`;
    throw new Failure('link-leads-out', problem, {
      fix: 'Codex can make links there. If this one is yours, give the path that it leads to. Otherwise remove the link.',
    });
  }
  return { real, isMounted };
}
