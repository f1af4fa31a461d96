import type { IncomingMessage } from 'node:http';
import { z } from 'zod';
import { messageOf } from '../system/errors.ts';
import { type Fields, isFields } from '../system/fields.ts';
import { readLimited } from '../system/read-limited.ts';
import { ApiError, invalidRequest } from './api-error.ts';

const BODY_LIMIT_BYTES = 4 * 2 ** 20;

/** A request's JSON object. A field that is null counts as left out. */
export async function readBody(request: IncomingMessage): Promise<Fields> {
  if (!/^application\/json\s*(;|$)/i.test(request.headers['content-type'] ?? '')) {
    throw new ApiError(415, 'unsupported_media_type', 'Send JSON, with "Content-Type: application/json".');
  }
  const body = parse(await readBytes(request));
  if (!isFields(body)) throw invalidRequest('The body must be a JSON object.');
  return Object.fromEntries(Object.entries(body).filter(([, value]) => value !== null));
}

export function validated<Shape>(schema: z.ZodType<Shape>, value: unknown): Shape {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const { path = [], message = '' } = error.issues[0] ?? {};
  const param = path.join('.') || undefined;
  throw invalidRequest(param ? `${param}: ${message}` : message, param);
}

/** Like `z.array`, but stops at the first bad item, since a body can hold a million. */
export function arraySchema<Item>(
  itemSchema: z.ZodType<Item>,
  listSchema: z.ZodType<unknown[]> = z.array(z.unknown()),
): z.ZodType<Item[]> {
  return listSchema.transform((values, { issues }) => {
    const items: Item[] = [];
    for (const [index, input] of values.entries()) {
      const { data, error } = itemSchema.safeParse(input);
      if (error) {
        const { path = [], message = '' } = error.issues[0] ?? {};
        issues.push({ code: 'custom', input, path: [index, ...path], message });
        return z.NEVER;
      }
      items.push(data);
    }
    return items;
  });
}

function readBytes(request: IncomingMessage): Promise<Buffer> {
  const tooLarge = (): ApiError =>
    new ApiError(413, 'request_too_large', 'The body is over 4 MiB. Put long text in a file in the workspace.');
  return readLimited(request.iterator({ destroyOnReturn: false }), BODY_LIMIT_BYTES, tooLarge).catch(
    (error: unknown) => {
      // The rest is drained, because a client that is cut off while it sends never reads the answer.
      request.resume();
      throw error instanceof ApiError ? error : invalidRequest('The body was cut short.');
    },
  );
}

function parse(bytes: Buffer): unknown {
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    throw invalidRequest(`The body is not JSON in UTF-8: ${messageOf(error)}`);
  }
}
