import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { sha256 } from './digest.ts';

export function newToken(): string {
  return randomBytes(32).toString('hex');
}

/** Whether a request carries the token, and does not come from a browser page: those always name an origin. */
export function isAuthorized({ headers }: IncomingMessage, token: string): boolean {
  return headers.origin === undefined && isToken(headers.authorization ?? '', `Bearer ${token}`);
}

/** Compares in a time that tells nothing of the token. */
export function isToken(given: string, token: string): boolean {
  return timingSafeEqual(sha256(given), sha256(token));
}
