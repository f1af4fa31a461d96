import { z } from 'zod';
import path from 'node:path';
import { workspacePath } from '../../../lib/system/paths.ts';
import { pageOf, pageOffset as offset, textPage } from '../../frame/results.ts';
import { type Tool, tool } from '../../frame/tool.ts';
import { SKIPPED } from './parameters.ts';
import { literalExpression, namePattern } from './patterns.ts';
import { hoursSince, isoOf } from './times.ts';
import { drawTree } from './tree.ts';
import { newestFirst, Walk, type WalkScope } from './walk.ts';

const MOST_LISTED = 200;
const MOST_BINARY_FILES = 10;

const folderName = z
  .string()
  .max(255)
  .regex(/^[^/\n\0]+\/?$/, "Give a folder's name, not a path");
const inFolder = z.strictObject({
  directory: z.string().max(4096).describe('`.` is the workspace.'),
  skip_dirs: z.array(folderName).max(50).default(SKIPPED).describe('Names of folders not to enter.'),
});
const glob = z
  .string()
  .max(256)
  .describe('A glob for the name (`*.{ts,js}`) or, with a slash, the path (`src/**/*.ts`).');
const isOff = z.boolean().default(false);
const limit = z.int().min(1).max(500);

export const searchTools: Tool[] = [
  tool({
    name: 'file_list',
    description: "Lists a folder's entries by name, with type, size and time.",
    input: inFolder.extend({ pattern: glob.optional(), recursive: isOff, include_hidden: isOff, offset }),
    effect: 'reads',
    async run({ pattern, recursive, offset, ...input }, { files }) {
      const depth = recursive || pattern?.includes('/') ? undefined : 1;
      const walk = new Walk(files, { ...scopeOf(input, pattern), depth });
      const { count, entries } = await walk.page(offset, offset + MOST_LISTED);
      const listed = entries.map((entry) => ({ ...entry, name: path.posix.basename(entry.path) }));
      const { items } = pageOf(listed, 0);
      const next = offset + items.length;
      return { count, ...(next < count && { next_offset: next }), ...walk.caveat, files: items };
    },
  }),
  tool({
    name: 'file_find_by_name',
    description: 'Finds files by name at any depth, hidden ones too.',
    input: inFolder.extend({ name_pattern: glob.min(1), case_sensitive: isOff, max_results: limit.default(100) }),
    effect: 'reads',
    async run({ name_pattern: pattern, max_results: most, ...input }, { files }) {
      const walk = new Walk(files, scopeOf({ ...input, include_hidden: true }, pattern, input.case_sensitive));
      const found = (await walk.fileNames(most + 1)).map((name) => workspacePath(walk.folder, name));
      const { items, ...summary } = firstOf(found, most);
      return { ...summary, skipped_directories: input.skip_dirs, ...walk.caveat, files: items };
    },
  }),
  tool({
    name: 'file_search_content',
    description:
      'Finds the files that hold a literal text. Gives for each how many lines match, and the first of them.',
    input: inFolder.extend({
      search_text: z
        .string()
        .min(1)
        .max(1000)
        .regex(/^[^\n\0]*$/, 'Give text from one line'),
      file_pattern: glob.optional(),
      case_sensitive: isOff,
      max_results: limit.default(50),
      include_hidden: isOff,
      max_file_size_mb: z.number().positive().max(1024).default(5).describe('Larger files are not searched.'),
    }),
    effect: 'reads',
    async run({ search_text: text, max_results: most, max_file_size_mb: megabytes, ...input }, { files }) {
      const walk = new Walk(files, scopeOf(input, input.file_pattern));
      const found: { file: string; line_count: number; first_line_num: number; preview: string }[] = [];
      const binary: string[] = [];
      const expression = literalExpression(text, input.case_sensitive);
      await walk.matches(expression, Math.ceil(megabytes * 2 ** 20), (name, count, line, around) => {
        const file = workspacePath(walk.folder, name);
        // The preview may have been cut inside a character.
        const preview = around.replaceAll(/^\ufffd+|\ufffd+$/g, '').trim();
        if (count > 0) found.push({ file, line_count: count, first_line_num: line, preview });
        else if (binary.length < MOST_BINARY_FILES) binary.push(file);
        return found.length <= most;
      });
      found.sort((a, b) => (a.file < b.file ? -1 : 1));
      const { items, ...summary } = firstOf(found, most);
      const notes = { ...(binary.length > 0 && { binary_files: binary.sort() }), ...walk.caveat };
      return { ...summary, skipped_directories: input.skip_dirs, ...notes, matches: items };
    },
  }),
  tool({
    name: 'file_tree',
    description: 'Draws a folder as a tree. Folders end in `/` and links in `@`.',
    input: inFolder.extend({ max_depth: z.int().min(1).max(50).default(3), include_hidden: isOff, offset }),
    effect: 'reads',
    async run({ max_depth: depth, offset, ...input }, { files }) {
      const walk = new Walk(files, { ...scopeOf(input), depth });
      const entries = walk.entries(await walk.records('described'));
      const folders = entries.filter(({ type }) => type === 'directory').length;
      const { text, ...paging } = textPage(drawTree(walk.folder, entries), offset);
      return { file_count: entries.length - folders, dir_count: folders, ...paging, ...walk.caveat, tree: text };
    },
  }),
  tool({
    name: 'file_find_recent',
    description: 'Finds the files that were changed lately, newest first, hidden ones too.',
    input: inFolder.extend({
      hours: z.number().positive().max(100_000).default(24),
      file_pattern: glob.optional(),
      max_results: limit.default(50),
    }),
    effect: 'reads',
    async run({ hours, max_results: most, ...input }, { files }) {
      const walk = new Walk(files, scopeOf({ ...input, include_hidden: true }, input.file_pattern));
      const cutoff = Math.floor(Date.now() / 1000 - hours * 3600);
      // Each `find` rounds minutes in its own way, so a little more is asked for.
      const seen = await walk.records('recent_files', { minutes: String(Math.ceil(hours * 60) + 2) });
      const newest = seen.filter(({ modified }) => modified >= cutoff).sort(newestFirst);
      const found = walk.entries(newest.slice(0, most + 1)).map(({ path: file, size, modified }) => ({
        path: file,
        name: path.posix.basename(file),
        size,
        modified,
        modified_iso: isoOf(modified),
        hours_ago: hoursSince(modified),
      }));
      const { items, ...summary } = firstOf(found, most);
      return { ...summary, cutoff_time: isoOf(cutoff), ...walk.caveat, files: items };
    },
  }),
];

function scopeOf(
  input: z.output<typeof inFolder> & { include_hidden: boolean },
  glob?: string,
  isCaseSensitive?: boolean,
): WalkScope {
  // A pattern that names a hidden file turns hidden files on.
  const includesHidden = input.include_hidden || /(^|\/)\.[^/]/.test(glob ?? '');
  const pattern = namePattern(glob, isCaseSensitive);
  return { directory: input.directory, skipped: input.skip_dirs, includesHidden, pattern };
}

function firstOf<Item>(found: Item[], most: number): { items: Item[]; count: number; truncated: boolean } {
  const { items } = pageOf(found.slice(0, most), 0);
  return { items, count: items.length, truncated: items.length < found.length };
}
