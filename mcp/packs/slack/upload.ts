import path from 'node:path';
import { send, statusFailure } from '../../../lib/http/request.ts';
import { Failure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import type { ToolCall } from '../../frame/tool.ts';
import { callSlack } from './api.ts';
import { conversationId } from './channels.ts';

const LIMIT_BYTES = 10 ** 9;
const TIMEOUT_MS = 30 * 60_000;

interface Upload {
  channel: string;
  file: string;
  title?: string;
  comment?: string;
}

/** Asks for an address, streams the file there, then shares it. Nobody sees the file before the last step. */
export async function shareFile(
  { channel, file, title, comment }: Upload,
  { files, signal }: ToolCall,
): Promise<Fields> {
  const entry = await files.requireFile(file);
  const { size } = entry;
  if (size === 0 || size > LIMIT_BYTES) {
    const message = `${entry.path} is ${size === 0 ? 'empty' : 'larger than 1 GB'}, and Slack takes no such file.`;
    throw new Failure('bad-size', message, { fix: 'Send another file.' });
  }
  const [target, filename] = [await conversationId(channel, signal), path.posix.basename(entry.path)];
  const { upload_url: url, file_id: id } = await callSlack<{ upload_url: string; file_id: string }>(
    'files.getUploadURLExternal',
    { filename, length: size },
    signal,
  );
  const headers = { 'content-type': 'application/octet-stream', 'content-length': String(size) };
  const request = { service: 'Slack', url, method: 'POST', headers, timeoutMs: TIMEOUT_MS, signal };
  const response = await send({ ...request, body: files.stream(file) });
  if (response.status !== 200) throw statusFailure("Slack's file store", response);
  const shared = await callSlack<{ files: { permalink?: string }[] }>(
    'files.completeUploadExternal',
    { files: [{ id, title: title || filename }], channel_id: target, blocks: comment ? literal(comment) : undefined },
    signal,
  );
  return { channel: target, file_id: id, filename, size, permalink: shared.files[0]?.permalink };
}

/** A comment as a plain-text block. `initial_comment` would be read as markup, which cannot be turned off. */
function literal(text: string): Fields[] {
  return [{ type: 'rich_text', elements: [{ type: 'rich_text_section', elements: [{ type: 'text', text }] }] }];
}
