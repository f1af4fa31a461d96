import { constants, copyFileSync, existsSync, lstatSync, mkdirSync, statSync } from 'node:fs';
import path from 'node:path';
import { note } from '../system/dialog.ts';
import { isEnvFileFor } from '../system/env-modes.ts';
import { listFolder } from '../system/files.ts';
import { isWithin, realPath } from '../system/paths.ts';

export const DEVCONTAINER_NAMES = ['.devcontainer', '.devcontainer.json'];
const DEPTH_LIMIT = 8;

export interface Copying {
  /** The top folders of the two checkouts. */
  from: string;
  to: string;
  /** The folders that may be the project's, relative to the top. */
  subfolders: string[];
  /** The modes whose `.env` files are copied. */
  envModes: string[];
}

/** Copies what a new worktree lacks: an uncommitted devcontainer, and the wanted `.env` files. Gives their names. */
export function copyUncommitted(copying: Copying): string[] {
  const { from, to, subfolders, envModes } = copying;
  const copied = subfolders.flatMap((subfolder) => {
    const configs = DEVCONTAINER_NAMES.map((name) => path.join(subfolder, name));
    const hasOwn = configs.some((name) => existsSync(path.join(to, name)));
    const secrets = envModes.length > 0 ? [subfolder, path.join(subfolder, '.devcontainer')] : [];
    const envFiles = secrets.flatMap((folder) => namesIn(from, folder)).filter(isEnvFile);
    return [...(hasOwn ? [] : configs), ...envFiles].filter((name) => copy(copying, name, 0));
  });
  if (copied.length > 0) note(`Copied ${copied.join(', ')} from ${from}.`);
  return copied;
}

/** Gives whether anything was copied. A workspace may have planted links, so none is followed out of a checkout. */
function copy(copying: Copying, name: string, depth: number): boolean {
  const source = realPath(path.join(copying.from, name));
  const target = path.join(copying.to, name);
  if (!existsSync(source) || !isWithin(copying.from, source)) return false;
  const stats = statSync(source);
  // A folder named `.env` is a Python environment, or holds the files of every mode.
  if (isEnvFile(name) && (stats.isDirectory() || !isEnvFileFor(copying.envModes, path.basename(name)))) return false;
  if (stats.isDirectory()) {
    if (depth === DEPTH_LIMIT || existsSync(path.join(source, 'pyvenv.cfg'))) return false;
    return namesIn(copying.from, name).filter((entry) => copy(copying, entry, depth + 1)).length > 0;
  }
  const parent = path.dirname(target);
  if (!stats.isFile() || realPath(parent) !== parent || lstatSync(target, { throwIfNoEntry: false })) return false;
  mkdirSync(parent, { recursive: true });
  copyFileSync(source, target, constants.COPYFILE_EXCL);
  return true;
}

function namesIn(top: string, subfolder: string): string[] {
  return listFolder(path.join(top, subfolder)).map((entry) => path.relative(top, entry));
}

function isEnvFile(name: string): boolean {
  return path.basename(name).startsWith('.env');
}
