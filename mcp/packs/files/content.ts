import { isUtf8 } from 'node:buffer';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { Failure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import fileAccess from '../../../remote-scripts/file-access.sh';
import fileContent from '../../../remote-scripts/file-content.sh';
import { textPage } from '../../frame/results.ts';
import { parseEntries, type WorkspaceFiles } from '../../frame/workspace-files.ts';
import { countLines, type Encoding } from './encodings.ts';

/** Must match the block size in remote-scripts/file-content.sh. */
const BLOCK_BYTES = 16_384;
const PAGE_BYTES = 24_000;

export interface FilePart {
  bytes: Buffer;
  start: number;
  /** The size of the whole file. */
  size: number;
  modified: number;
  /** The workspace's UTC offset, such as +0100. */
  zoneOffset: string;
  /** The workspace's `TZ`, or the target of its /etc/localtime. */
  zoneSetting: string;
}

export function runOnContent(
  files: WorkspaceFiles,
  operation: string,
  variables: Record<string, string>,
  input?: Readable,
): Promise<Buffer> {
  return buffer(files.run({ text: `${fileAccess}\n${fileContent}\n${operation}`, variables }, input));
}

export function afterFirstLine(output: Buffer): [line: string, rest: Buffer] {
  const end = output.indexOf('\n');
  return [output.toString('utf8', 0, end), output.subarray(end + 1)];
}

export async function inspectFile(files: WorkspaceFiles, given: string): Promise<Fields | undefined> {
  const file = files.pathOf(given);
  const [line, rest] = afterFirstLine(await runOnContent(files, 'inspect', { file }));
  const [entry] = parseEntries(String(rest), file);
  if (!entry) return undefined;
  const [isLink, readable, writable, created] = line.split(' ');
  return {
    type: entry.type,
    size: entry.size,
    modified: entry.modified,
    created: Number(created) || null,
    is_link: isLink === 'true',
    readable: readable === 'true',
    writable: writable === 'true',
  };
}

/** Reads `length` bytes at `from`, or else the file's last bytes. The rest of the file is not read. */
export async function readPart(files: WorkspaceFiles, given: string, length: number, from?: number): Promise<FilePart> {
  const variables = { file: files.pathOf(given), start: String(from ?? ''), length: String(length) };
  const [line, blocks] = afterFirstLine(await runOnContent(files, 'read_part', variables));
  const fields = line.split(' ');
  const [size = 0, modified = 0, start = 0] = fields.map(Number);
  const [zoneOffset = '+0000', zoneSetting = ''] = fields.slice(3);
  const bytes = blocks.subarray(start % BLOCK_BYTES).subarray(0, length);
  return { bytes, start, size, modified, zoneOffset, zoneSetting };
}

export async function readPage(
  files: WorkspaceFiles,
  given: string,
  encoding: Encoding,
  offset: number,
): Promise<Fields> {
  const { bytes, size } = await readPart(files, given, PAGE_BYTES + 4, offset);
  if (encoding === 'utf8' && bytes.includes(0)) {
    const fix = 'If it is UTF-16, set `encoding` to utf-16le. To see its bytes, set it to latin-1.';
    throw new Failure('file-binary', `${files.pathOf(given)} is not UTF-8 text.`, { fix });
  }
  let page = wholeCharacters(bytes, PAGE_BYTES, encoding);
  while (textPage(page.toString(encoding), 0).next_offset) page = wholeCharacters(bytes, page.length * 0.75, encoding);
  const content = offset === 0 ? page.toString(encoding).replace(/^\ufeff/, '') : page.toString(encoding);
  return {
    size,
    lines: countLines(content),
    ...(page.length < bytes.length && { next_offset: offset + page.length }),
    ...(encoding === 'utf8' && !isUtf8(page) && { warning: 'Bytes that are not UTF-8 show as \ufffd. Try latin-1.' }),
    content,
  };
}

function wholeCharacters(bytes: Buffer, most: number, encoding: Encoding): Buffer {
  const even = 2 * Math.floor(most / 2);
  const continues = (at: number): boolean =>
    encoding === 'utf16le'
      ? at % 2 === 1 || ((bytes[at + 1] ?? 0) & 0xfc) === 0xdc
      : ((bytes[at] ?? 0) & 0xc0) === 0x80;
  return bytes.subarray(0, [0, 1, 2, 3].map((back) => even - back).find((at) => !continues(at)) ?? even);
}
