import { Readable } from 'node:stream';
import { z } from 'zod';
import { Failure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { refusal } from '../../frame/file-refusals.ts';
import type { WorkspaceFiles } from '../../frame/workspace-files.ts';
import { afterFirstLine, runOnContent } from './content.ts';
import { encode, encodingOf } from './encodings.ts';
import { encoding, oneFile } from './parameters.ts';
import { Versions } from './versions.ts';

const MOST_BYTES = 32 * 2 ** 20;

export const patchInput = oneFile.extend({
  search_text: z.string().min(1).max(1_000_000).describe('Literal text. A line break matches LF and CRLF.'),
  replace_text: z.string().max(1_000_000),
  create_backup: z.boolean().default(true),
  max_replacements: z
    .int()
    .min(-1)
    .max(1e9)
    .refine(Boolean, 'Give -1 or at least 1')
    .default(-1)
    .describe('-1 is all.'),
  encoding,
});

type Patch = z.output<typeof patchInput>;

export async function patch(files: WorkspaceFiles, input: Patch): Promise<Fields> {
  const versions = new Versions(files, input.file_path);
  const { file } = versions;
  const read = await runOnContent(files, 'read_with_checksum', { file, most_bytes: String(MOST_BYTES) });
  const [checksum, before] = afterFirstLine(read);
  const { after, replacements } = replaceIn(before, input);
  if (replacements === 0) {
    const fix = 'Read the file and copy the text exactly. If it is not UTF-8, set `encoding`.';
    throw new Failure('no-match', `${file} does not hold \`search_text\`, so nothing was changed.`, { fix });
  }
  const choices = { checksum, size: String(after.length), backs_up: String(input.create_backup) };
  const variables = { ...versions.variables('pre_patch_'), ...choices };
  const printed = await runOnContent(files, 'patch_file', variables, Readable.from([after]));
  files.written.push(file);
  const backup = versions.noteBackup(printed)?.backup ?? null;
  return { replacements, size_before: before.length, size_after: after.length, backup };
}

/** Works on code units and not on decoded text, so that everything but the matches stays byte for byte. */
export function replaceIn(before: Buffer, input: Patch): { after: Buffer; replacements: number } {
  const encoding = encodingOf(input.encoding);
  const view = encoding === 'utf16le' ? encoding : 'latin1';
  const unitsOf = (text: string): string => encode(text, encoding).toString(view);
  const units = before.toString(view);
  const [search, replacement] = [unitsOf(input.search_text), unitsOf(input.replace_text)];
  // A search text with a CR matches its line endings exactly.
  const isExact = search.includes('\r');
  const haystack = isExact ? units : units.replaceAll('\r\n', '\n');
  const withCrlf = isExact ? replacement : replacement.replaceAll(/\r?\n/g, '\r\n');
  const lastBreak = units.lastIndexOf('\n');
  let [at, inUnits, copied, replacements, lineEnd, after] = [0, 0, 0, 0, -1, ''];
  const advanceTo = (index: number): number => {
    for (; at < index; at++) inUnits += !isExact && units.startsWith('\r\n', inUnits) ? 2 : 1;
    return inUnits;
  };
  for (let found; replacements !== input.max_replacements && (found = haystack.indexOf(search, at)) >= 0;) {
    const start = advanceTo(found);
    // New lines get the ending of the line in which the match starts, or else of the file's last line.
    if (lineEnd < start) lineEnd = units.includes('\n', start) ? units.indexOf('\n', start) : Infinity;
    const isCrlf = units[Math.min(lineEnd, lastBreak) - 1] === '\r';
    after += units.slice(copied, start) + (isCrlf ? withCrlf : replacement);
    copied = advanceTo(found + search.length);
    replacements++;
    if (after.length > 2 * MOST_BYTES) throw refusal('grows-too-large', input.file_path);
  }
  const rest = before.subarray(copied * (view === 'utf16le' ? 2 : 1));
  return { after: Buffer.concat([Buffer.from(after, view), rest]), replacements };
}
