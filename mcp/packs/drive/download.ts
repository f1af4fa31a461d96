import { usageFailure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import type { WorkspaceFiles } from '../../frame/workspace-files.ts';
import { type Drive, type DriveFile, NATIVE } from './drive.ts';

const OFFICE = 'application/vnd.openxmlformats-officedocument.';
const PATIENCE_MS = 120_000;
const SLOWEST_BYTES_PER_MS = 100;
const DAY_MS = 86_400_000;

export const EXPORT_TYPES = {
  pdf: 'application/pdf',
  txt: 'text/plain',
  md: 'text/markdown',
  html: 'text/html',
  csv: 'text/csv',
  docx: `${OFFICE}wordprocessingml.document`,
  odt: 'application/vnd.oasis.opendocument.text',
  xlsx: `${OFFICE}spreadsheetml.sheet`,
  ods: 'application/vnd.oasis.opendocument.spreadsheet',
  pptx: `${OFFICE}presentationml.presentation`,
  epub: 'application/epub+zip',
};

interface DownloadRequest {
  file_id: string;
  output_path: string;
  overwrite: boolean;
}

export function transferTimeMs(size: number): number {
  return Math.min(PATIENCE_MS + Math.ceil(size / SLOWEST_BYTES_PER_MS), DAY_MS);
}

export async function downloadFile(drive: Drive, files: WorkspaceFiles, order: DownloadRequest): Promise<Fields> {
  const file = await contentFile(drive, order.file_id);
  if (file.mimeType.startsWith(NATIVE))
    throw usageFailure("That is one of Google's own documents, which has no bytes to download.", 'Use gdrive_export.');
  const size = Number(file.size);
  const path = await drive.api.stream(
    {
      url: drive.api.url`/files/${file.id}`,
      query: { alt: 'media', supportsAllDrives: true },
      headers: drive.keyHeaders([file.id]),
      signal: drive.signal,
      // The margin leaves room for an error's text.
      limitBytes: size + 2 ** 20,
      timeoutMs: transferTimeMs(size),
    },
    ({ body }) => files.write(order.output_path, { size, stream: body }, order),
  );
  return { path, size, mime_type: file.mimeType };
}

/** An export is not streamed: Google tells no size beforehand, and exports at most 10 MB. */
export async function exportAs(
  drive: Drive,
  files: WorkspaceFiles,
  order: DownloadRequest & { export_format?: keyof typeof EXPORT_TYPES },
): Promise<Fields> {
  const { id, mimeType: type } = await contentFile(drive, order.file_id);
  if (!type.startsWith(NATIVE)) throw usageFailure("Only Google's own documents are exported.", 'Use gdrive_download.');
  const named = Object.entries(EXPORT_TYPES).find(([ending]) => order.output_path.toLowerCase().endsWith(`.${ending}`));
  const mimeType = order.export_format ? EXPORT_TYPES[order.export_format] : (named?.[1] ?? EXPORT_TYPES.pdf);
  const url = drive.api.url`/files/${id}/export`;
  const request = { url, query: { mimeType }, headers: drive.keyHeaders([id]) };
  const { body } = await drive.api.send({ ...request, timeoutMs: PATIENCE_MS, signal: drive.signal });
  return { path: await files.write(order.output_path, body, order), size: body.length, mime_type: mimeType };
}

/** The file with this id, or the target if that is a shortcut. */
async function contentFile(drive: Drive, id: string): Promise<DriveFile> {
  const named = await drive.get(id);
  const file = named.shortcutDetails ? await drive.get(named.shortcutDetails.targetId) : named;
  if (file.mimeType === `${NATIVE}folder`) throw usageFailure('That is a folder.', 'List it with gdrive_list_files.');
  return file;
}
