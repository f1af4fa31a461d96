import busboy from 'busboy';
import { createHash, randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import path from 'node:path';
import { finished, type Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { Failure, messageOf } from '../lib/system/errors.ts';
import { LIMITS } from './api.ts';
import { badRequest } from './refusals.ts';

export interface Upload {
  /** The saved audio, flushed to disk. */
  file: string;
  /** The sender's name for the file. It is only ever shown. */
  fileName: string;
  checksum: string;
  /** The form's fields, trimmed and without the empty ones. */
  fields: Map<string, string>;
}

const FORM_LIMITS = { files: 1, fileSize: LIMITS.uploadBytes + 1, fields: 32, fieldSize: 2 ** 14 };
const FIELDS_BYTES = 2 ** 20;
const NAME_CHARACTERS = 255;
const FIX = 'Send multipart/form-data with one audio file as `file`, as with `curl -F file=@clip.wav`.';

/** Streams a form's file into `folder`, and removes it unless `use` has moved it. */
export async function withUpload<Result>(
  request: IncomingMessage,
  folder: string,
  use: (upload: Upload) => Result,
): Promise<Result> {
  if (Number(request.headers['content-length']) > LIMITS.uploadBytes + FIELDS_BYTES) throw tooLarge();
  const file = path.join(folder, randomUUID());
  const fields = new Map<string, string>();
  const stopping = new AbortController();
  let fileName = '';
  let saved: Promise<string> | undefined;
  try {
    await new Promise((resolve, reject) => {
      const malformed = (cause: unknown): void => reject(badRequest(`Cannot read the form: ${messageOf(cause)}.`, FIX));
      const form = parserFor(request).on('close', resolve).on('error', malformed);
      form.on('filesLimit', () => malformed('it has more than one file'));
      form.on('fieldsLimit', () => malformed('it has too many fields'));
      form.on('field', (name, value, { valueTruncated }) => {
        if (valueTruncated) malformed(`${name} is too long`);
        else if (name === 'file') malformed('`file` is text, not a file');
        else if (!value.trim()) return;
        // OpenAI's lists repeat their name.
        else fields.set(name, fields.has(name) ? `${fields.get(name)},${value.trim()}` : value.trim());
      });
      form.on('file', (name, content, { filename = 'audio' }) => {
        if (name !== 'file') malformed(`its file is called ${name}`);
        content.on('limit', () => reject(tooLarge()));
        fileName = [...filename].slice(0, NAME_CHARACTERS).join('');
        saved = save(content.on('error', malformed), file, stopping.signal);
        saved.catch(reject);
      });
      finished(request, (error) => error && malformed(error));
      request.pipe(form);
    });
    if (!saved) throw badRequest('The form has no file.', FIX);
    return use({ file, fileName, checksum: await saved, fields });
  } finally {
    request.unpipe().resume();
    stopping.abort();
    await saved?.catch(() => undefined);
    await rm(file, { force: true });
  }
}

function parserFor({ headers }: IncomingMessage): busboy.Busboy {
  try {
    return busboy({ headers, limits: FORM_LIMITS, defParamCharset: 'utf8' });
  } catch (cause) {
    throw badRequest(`Cannot read the form: ${messageOf(cause)}.`, FIX);
  }
}

/** Saves the file, and gives its SHA-256. */
async function save(content: Readable, file: string, signal: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  const target = createWriteStream(file, { mode: 0o600, flush: true });
  const closed = new Promise<void>((resolve) => target.once('close', resolve));
  content.on('data', (chunk: Buffer) => hash.update(chunk));
  // Until the stream has closed, it may still create the file after its removal.
  await pipeline(content, target, { signal }).finally(() => closed);
  if (target.bytesWritten === 0) throw badRequest('The file is empty.', 'Check that the recording was saved.');
  return hash.digest('hex');
}

function tooLarge(): Failure {
  return new Failure('too-large', `The file is larger than ${LIMITS.uploadBytes / 2 ** 30} GiB.`, {
    fix: 'Compress it, as FLAC or Opus, or split it.',
  });
}
