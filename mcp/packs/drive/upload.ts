import { setTimeout as sleep } from 'node:timers/promises';
import path from 'node:path';
import { type HttpResponse, jsonOf } from '../../../lib/http/request.ts';
import { Failure, hasCode } from '../../../lib/system/errors.ts';
import type { FailureCode } from '../../../lib/system/failure-codes.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import type { FileEntry, WorkspaceFiles } from '../../frame/workspace-files.ts';
import { googleUrl } from '../google/product.ts';
import { transferTimeMs } from './download.ts';
import { type Drive, type DriveFile, FILE_FIELDS, fileFacts, NATIVE } from './drive.ts';

/** Google wants a multiple of 256 KiB. */
const CHUNK_BYTES = 8 * 2 ** 20;
const PAUSES_MS = [0, 500, 2000, 8000];
const PASSING: FailureCode[] = [
  'network',
  'timeout',
  'rate-limited',
  'http-429',
  'http-500',
  'http-502',
  'http-503',
  'http-504',
];

interface UploadRequest {
  file_path: string;
  name?: string;
  parent_folder_id?: string;
  mime_type?: string;
}

/** The address of an upload in progress. Google may change it between two chunks. */
interface UploadTarget {
  url: string;
}

/** Uses Google's resumable protocol, so the file appears in Drive only once it is complete. */
export async function uploadToDrive(drive: Drive, files: WorkspaceFiles, order: UploadRequest): Promise<Fields> {
  const file = await files.requireFile(order.file_path);
  const target = await beginUpload(drive, file, order);
  let start = 0;
  for await (const chunk of chunksOf(files, file)) {
    const done = await deliver(drive, target, chunk, start, file.size);
    if (done) return fileFacts(done);
    start += chunk.length;
  }
  throw new Failure('bad-answer', 'Google Drive did not confirm the upload.', {
    fix: 'Look for the file before you repeat it.',
  });
}

async function beginUpload(drive: Drive, file: FileEntry, order: UploadRequest): Promise<UploadTarget> {
  const { api, signal } = drive;
  const { name = path.posix.basename(file.path), parent_folder_id: parent, mime_type: mimeType } = order;
  const url = googleUrl(api.product.origin, `/upload${api.product.path}/files`);
  const { headers } = await api.send({
    url,
    method: 'POST',
    query: { uploadType: 'resumable', supportsAllDrives: true, fields: FILE_FIELDS },
    headers: {
      ...drive.keyHeaders([parent]),
      'x-upload-content-length': String(file.size),
      'x-upload-content-type': mimeType?.startsWith(NATIVE) ? undefined : mimeType,
    },
    json: { name, mimeType, parents: parent && [parent] },
    isRepeatable: true,
    signal,
  });
  return { url: sameOrigin(String(headers.location), url) };
}

/** Refuses another origin, since the access token is sent to wherever the upload goes. */
function sameOrigin(location: string, url: string): string {
  if (location.startsWith(`${new URL(url).origin}/`)) return location;
  throw new Failure('bad-answer', 'Google Drive named no place of its own to upload to.', { fix: 'Try again later.' });
}

/** The last chunk is yielded only once the file has proved to have the announced size. */
async function* chunksOf(files: WorkspaceFiles, file: FileEntry): AsyncGenerator<Buffer> {
  let pieces: Buffer[] = [];
  let [read, given] = [0, 0];
  for await (const piece of files.stream(file.path) as AsyncIterable<Buffer>) {
    if ((read += piece.length) > file.size) break;
    pieces.push(piece);
    for (; read - given > CHUNK_BYTES; given += CHUNK_BYTES) {
      const held = Buffer.concat(pieces);
      pieces = [held.subarray(CHUNK_BYTES)];
      yield held.subarray(0, CHUNK_BYTES);
    }
  }
  if (read !== file.size)
    throw new Failure('file-changed', `${file.path} changed while it was read.`, {
      fix: 'Upload it once it is finished.',
    });
  yield Buffer.concat(pieces);
}

/** Sends one chunk, and resumes it if it breaks off. Gives the Drive file after the last chunk. */
async function deliver(
  { api, signal }: Drive,
  target: UploadTarget,
  chunk: Buffer,
  start: number,
  size: number,
): Promise<DriveFile | undefined> {
  const end = start + chunk.length;
  /** With an empty body, this asks how many bytes have arrived. */
  const put = async (body: Buffer): Promise<HttpResponse> => {
    const range = body.length > 0 ? `${end - body.length}-${end - 1}` : '*';
    const headers = size > 0 ? { 'content-range': `bytes ${range}/${size}` } : {};
    const { url } = target;
    const timeoutMs = transferTimeMs(body.length);
    const response = await api.send({ url, method: 'PUT', headers, body, timeoutMs, signal });
    if (response.status >= 300 && response.headers.location)
      target.url = sameOrigin(String(response.headers.location), url);
    return response;
  };
  let failure: unknown = new Failure('bad-answer', 'Google Drive keeps dropping part of the upload.', {
    fix: 'Try again later.',
  });
  for (const pauseMs of PAUSES_MS) {
    await sleep(pauseMs, undefined, { signal });
    try {
      let response = pauseMs > 0 ? await put(Buffer.alloc(0)) : undefined;
      const from = response ? received(response) : start;
      if (from < start) break;
      if (!response || from < end) response = await put(chunk.subarray(from - start));
      if (response.status < 300) return jsonOf(response) as DriveFile;
      if (received(response) >= end) return undefined;
    } catch (error) {
      if (!hasCode(error, ...PASSING)) throw error;
      failure = error;
    }
  }
  throw failure;
}

function received({ status, headers }: HttpResponse): number {
  return status < 300 ? Infinity : Number(/-(\d+)$/.exec(String(headers.range))?.[1] ?? -1) + 1;
}
