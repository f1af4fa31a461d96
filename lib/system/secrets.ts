import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

export function newToken(): string {
  return randomBytes(32).toString('hex');
}

export function sha256(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

/** Whether a request carries the token, and does not come from a browser page: those always name an origin. */
export function isAuthorized({ headers }: IncomingMessage, token: string): boolean {
  return (
    headers.origin === undefined && timingSafeEqual(sha256(headers.authorization ?? ''), sha256(`Bearer ${token}`))
  );
}
