import path from 'node:path';
import type { FileEntry } from '../../frame/workspace-files.ts';

const MARKS = { directory: '/', link: '@', file: '', other: '' };

/** Within each folder, subfolders come first. */
export function drawTree(folder: string, entries: FileEntry[]): string {
  const children = new Map<string, FileEntry[]>();
  const rank = ({ type }: FileEntry): number => (type === 'directory' ? 0 : 1);
  for (const entry of entries.toSorted((a, b) => rank(a) - rank(b) || (a.path < b.path ? -1 : 1))) {
    const parent = path.posix.dirname(entry.path);
    if (!children.get(parent)?.push(entry)) children.set(parent, [entry]);
  }
  const draw = (parent: string, indent: string): string[] =>
    (children.get(parent) ?? []).flatMap((entry, index, all) => {
      const [branch, below] = index === all.length - 1 ? ['└── ', '    '] : ['├── ', '│   '];
      const name = path.posix.basename(entry.path).replaceAll('\n', '\\n');
      return [indent + branch + name + MARKS[entry.type], ...draw(entry.path, indent + below)];
    });
  return [folder, ...draw(folder, '')].join('\n');
}
