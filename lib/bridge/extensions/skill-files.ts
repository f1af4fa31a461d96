import { readFileSync, realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { listFolder } from '../../system/files.ts';
import { isWithin } from '../../system/paths.ts';
import type { HostFile } from './host-files.ts';

const SIZE_LIMIT_BYTES = 32 * 2 ** 20;
const ENTRY_LIMIT = 2000;
const OTHERS_READ = 0o044;
const SECRET_NAME =
  /\.(env|pem|key|p12|pfx)$|^id_(rsa|dsa|ecdsa|ed25519)|^(auth|tokens?|cookies|credentials?|secrets?|client_secret.*)(\.(json|toml|ya?ml|txt))?$/i;

/** The files of a skill that the workspace may see: nothing hidden, private, named like a secret or outside it. */
export function readSkillFiles(skillFolder: string): HostFile[] {
  const root = realpathSync(skillFolder);
  const usualReaders = statSync(path.join(root, 'SKILL.md')).mode & OTHERS_READ;
  const isShown = (file: string): boolean =>
    isWithin(root, file) &&
    path
      .relative(root, file)
      .split(path.sep)
      .every((name) => !name.startsWith('.') && name !== 'node_modules' && !SECRET_NAME.test(name));
  const files: HostFile[] = [];
  const queue = listFolder(root);
  let size = 0;
  for (const entry of queue) {
    const stats = isShown(entry) ? statSync(entry, { throwIfNoEntry: false }) : undefined;
    if (!stats || (usualReaders && !(stats.mode & OTHERS_READ))) continue;
    const real = realpathSync(entry);
    if (!isShown(real) || (stats.isDirectory() && isWithin(real, realpathSync(path.dirname(entry))))) continue;
    if (stats.isDirectory()) queue.push(...listFolder(entry));
    else size += stats.size;
    if (size > SIZE_LIMIT_BYTES) throw tooLarge(`${SIZE_LIMIT_BYTES / 2 ** 20} MiB`);
    if (queue.length > ENTRY_LIMIT) throw tooLarge(`${ENTRY_LIMIT} files and folders`);
    if (!stats.isFile()) continue;
    files.push({ name: path.relative(root, entry), data: readFileSync(real), isExecutable: (stats.mode & 0o100) > 0 });
  }
  return files;
}

function tooLarge(limit: string): Error {
  return new Error(`it holds more than ${limit}. The user can move what it does not need into a hidden folder.`);
}
