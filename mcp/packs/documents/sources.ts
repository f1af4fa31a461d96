import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { usageFailure } from '../../../lib/system/errors.ts';
import type { ToolCall } from '../../frame/tool.ts';
import { webUrl } from '../web/addresses.ts';
import { fetchPublic } from '../web/fetch.ts';

const LIMIT_BYTES = 200 * 2 ** 20;
const OFFICE = 'application/vnd.openxmlformats-officedocument';
const ENDING_OF_TYPE = new Map([
  ['application/pdf', 'pdf'],
  [`${OFFICE}.wordprocessingml.document`, 'docx'],
  [`${OFFICE}.presentationml.presentation`, 'pptx'],
  [`${OFFICE}.spreadsheetml.sheet`, 'xlsx'],
  ['text/html', 'html'],
  ['application/xhtml+xml', 'html'],
  ['text/csv', 'csv'],
  ['image/png', 'png'],
  ['image/jpeg', 'jpg'],
]);

export interface SourceFile {
  /** The name without its extension, made safe for a file. */
  stem: string;
  ending: string;
  bytes: Buffer;
}

/** Reads a workspace's file or a public URL. We fetch it ourselves, since a server would follow any address. */
export async function readSource(given: string, endings: string[], { files, signal }: ToolCall): Promise<SourceFile> {
  function checked(ending: string): string {
    if (endings.includes(ending)) return ending;
    const message = `${JSON.stringify(given.slice(0, 200))} is not a kind of document that this tool takes.`;
    throw usageFailure(message, `It takes: ${endings.join(', ')}.`);
  }
  if (!/^[a-z][a-z\d+.-]*:\/\//i.test(given)) {
    const { stem, ending } = nameOf(given);
    return { stem, ending: checked(ending), bytes: await files.read(given, LIMIT_BYTES) };
  }
  const { url, headers, body: bytes } = await fetchPublic(webUrl(given), { limitBytes: LIMIT_BYTES, signal });
  const [type = ''] = String(headers['content-type']).toLowerCase().split(/[;\s]/);
  const { stem, ending } = nameOf(url.pathname);
  // The content is checked first, since many servers label every download `application/octet-stream`.
  const told = bytes.subarray(0, 5).toString() === '%PDF-' ? 'pdf' : ENDING_OF_TYPE.get(type);
  return { stem, ending: checked(told ?? ending), bytes };
}

/** Gives `use` the relative path of a temporary copy below `folder`. */
export async function withCopy<Result>(
  { stem, ending, bytes }: SourceFile,
  folder: string,
  use: (file: string) => Promise<Result>,
): Promise<Result> {
  const own = await mkdtemp(path.join(folder, 'in-'));
  try {
    const file = path.join(own, `${stem}.${ending}`);
    await writeFile(file, bytes);
    return await use(path.relative(folder, file));
  } finally {
    await rm(own, { recursive: true, force: true });
  }
}

function nameOf(file: string): Omit<SourceFile, 'bytes'> {
  const { name, ext } = path.posix.parse(file);
  const letters = [...name.normalize().replaceAll(/[^\p{L}\p{N}-]+/gu, '_')];
  return { stem: letters.slice(0, 50).join('') || 'document', ending: ext.slice(1).toLowerCase() };
}
