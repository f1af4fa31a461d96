import { constants, existsSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { git } from '../git/run.ts';
import { Failure, messageOf } from '../system/errors.ts';
import { obstacleTo } from './plan.ts';
import { MOST_FILES, type Template, type TemplateEntry, templateTooLarge, vetEntries } from './template.ts';

/** A folder's files as they are now. In a repository, those that git ignores, such as `.env`, are left out. */
export async function folderTemplate(folder: string): Promise<Template> {
  const names = existsSync(path.join(folder, '.git')) ? await namesInRepository(folder) : undefined;
  try {
    const { taken, leftOut } = vetEntries((names ?? namesBelow(folder)).flatMap((name) => entryFor(folder, name)));
    const files = taken.map(({ name, mode }) => {
      const flag = (constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK) as unknown as string;
      return { name, mode, bytes: readFileSync(path.join(folder, name), { flag }) };
    });
    return { origin: folder, files, leftOut };
  } catch (cause) {
    if (cause instanceof Failure) throw cause;
    const fix = 'Check that it is a folder, and that you may read all of it.';
    throw new Failure('unreadable-file', `Cannot read the template ${folder}: ${messageOf(cause)}`, { fix, cause });
  }
}

async function namesInRepository(folder: string): Promise<string[]> {
  const listing = await git(folder, ['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  return [...new Set(listing.split('\0').filter(Boolean))];
}

function namesBelow(folder: string): string[] {
  const names: string[] = [];
  const folders = [''];
  for (const below of folders) {
    for (const entry of readdirSync(path.join(folder, below), { withFileTypes: true })) {
      const isEntered = entry.isDirectory() && entry.name !== '.git' && !entry.name.includes('\ufffd');
      (isEntered ? folders : names).push(path.join(below, entry.name));
    }
    if (Math.max(names.length, folders.length - 1) > MOST_FILES)
      throw templateTooLarge(`${MOST_FILES} files or folders`);
  }
  return names;
}

function entryFor(folder: string, name: string): (TemplateEntry & { mode: number })[] {
  if (name.includes('\ufffd')) return [{ name, kind: 'file', size: 0, mode: 0 }];
  const stats = lstatSync(path.join(folder, name), { throwIfNoEntry: false });
  // Git still lists a file that was deleted, or whose folder has become a link.
  if (!stats) return [];
  const isLinked = stats.isSymbolicLink() || obstacleTo(folder, name)?.isLink;
  const kind = isLinked ? 'link' : stats.isFile() ? 'file' : stats.isDirectory() ? 'submodule' : 'special file';
  return [{ name, kind, size: stats.size, mode: stats.mode & 0o777 }];
}
