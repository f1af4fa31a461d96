import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { Failure, hasCode, messageOf } from '../lib/system/errors.ts';
import type { WorkerRefusal } from './api.ts';
import { log } from './log.ts';

const STATUSES: Record<string, ContentfulStatusCode> = {
  'bad-request': 400,
  'not-audio': 400,
  'too-long': 400,
  unauthorized: 401,
  'unknown-job': 404,
  'unknown-route': 404,
  'id-taken': 409,
  'not-completed': 409,
  'too-large': 413,
  'queue-full': 429,
  'unwritable-file': 507,
};

export function refusalStatus({ code }: WorkerRefusal): ContentfulStatusCode {
  return STATUSES[code] ?? 500;
}

export function badRequest(message: string, fix: string): Failure {
  return new Failure('bad-request', message, { fix });
}

export function workerRefusalOf(error: unknown): WorkerRefusal {
  if (error instanceof Failure) return { error: error.message, code: error.code, fix: error.fix };
  if (hasCode(error, 'ENOSPC', 'EDQUOT')) {
    return { error: "The worker's disk is full.", code: 'unwritable-file', fix: 'Free some disk space.' };
  }
  log(String(error instanceof Error ? error.stack : error));
  return { error: messageOf(error), code: 'internal', fix: "See the worker's log." };
}
