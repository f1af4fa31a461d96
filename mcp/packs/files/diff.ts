import type { StructuredPatch } from 'diff';
import { z } from 'zod';
import { Failure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { namedTextPage, pageOffset as offset } from '../../frame/results.ts';
import type { WorkspaceFiles } from '../../frame/workspace-files.ts';
import { pathname } from './parameters.ts';

const MOST_BYTES = 8 * 2 ** 20;
const PATIENCE_MS = 20_000;

export const diffInput = z.strictObject({
  file1: pathname,
  file2: pathname,
  context_lines: z.int().min(0).max(1000).default(3),
  format: z.enum(['unified', 'ndiff']).default('unified').describe('`ndiff` shows every line.'),
  offset,
});

export async function diff(files: WorkspaceFiles, input: z.output<typeof diffInput>): Promise<Fields> {
  const [before, after] = await Promise.all([files.read(input.file1, MOST_BYTES), files.read(input.file2, MOST_BYTES)]);
  if (before.equals(after)) return { identical: true, added_lines: 0, removed_lines: 0, diff: '' };
  if (before.includes(0) || after.includes(0)) return { identical: false, binary: true, diff: '' };
  const isUnified = input.format === 'unified';
  const { hunks } = await compare(before, after, isUnified ? input.context_lines : MOST_BYTES);
  const lines = hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) =>
    isUnified
      ? [`@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`, ...lines]
      : lines.map((line) => line.replace(/^[-+ ]/, '$& ')),
  );
  const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  const heading = isUnified ? `--- ${input.file1}\n+++ ${input.file2}\n` : '';
  const page = namedTextPage('diff', `${heading}${String(Buffer.from(lines.join('\n'), 'latin1'))}\n`, input.offset);
  return { identical: false, added_lines: count('+'), removed_lines: count('-'), ...page };
}

/** Compares byte for byte, and asynchronously, so that the session is not blocked. */
async function compare(before: Buffer, after: Buffer, context: number): Promise<StructuredPatch> {
  const { structuredPatch } = await import('diff');
  const found = await new Promise<StructuredPatch | undefined>((callback) => {
    const options = { context, timeout: PATIENCE_MS, callback };
    structuredPatch('', '', before.toString('latin1'), after.toString('latin1'), '', '', options);
  });
  if (found) return found;
  throw new Failure('too-different', 'The files differ in too many lines to compare.', {
    fix: 'Use `diff` in a shell.',
  });
}

/** An empty range is named by the line before it. */
function range(start: number, length: number): string {
  return `${length === 0 ? start - 1 : start},${length}`;
}
