import { type Fields, fieldsOf } from '../system/fields.ts';

/** Codex's names for errors that are no fault of the turn, and that end with time, payment or a new login. */
const OUTAGES = new Set<unknown>([
  'rateLimitExceeded',
  'usageLimitExceeded',
  'apiKeySpendLimitExceeded',
  'projectSpendLimitExceeded',
  'organizationSpendLimitExceeded',
  'serverOverloaded',
  'flexUnavailable',
  'policyCapacityUnavailable',
  'internalServerError',
  'unauthorized',
]);
const OUTAGE_STATUSES = [401, 408, 429];
/** Codex gives a broken connection the kind `other`, so only its message tells. */
const BROKEN_CONNECTION = /^(stream disconnected before completion|request timed out)/;

/** Follows one turn's notifications, to tell whether it ended for lack of a model. */
export class ModelOutageWatch {
  /** When the model last refused, unless it has answered since. */
  #refusedAt: number | undefined;
  #isWaiting = false;
  #waitMs = 0;

  observe(method: string, params: Fields, now = performance.now()): void {
    if (method.startsWith('item/')) this.#note(undefined, false, now);
    if (method === 'error') this.#note(params.error, params.willRetry === true, now);
    const { status, error } = fieldsOf(params.turn);
    if (method === 'turn/completed' && status !== 'interrupted') this.#note(error, false, now);
  }

  /**
   * The least time to wait before another turn. Undefined if there is no outage.
   * Codex obeys Retry-After between its own tries but does not pass the header on, so its longest wait stands for it.
   */
  retryAfterMs(now = performance.now()): number | undefined {
    if (this.#refusedAt === undefined) return undefined;
    return Math.max(this.#waitMs, this.#isWaiting ? now - this.#refusedAt : 0);
  }

  #note(error: unknown, willRetry: boolean, now: number): void {
    const { message } = fieldsOf(error);
    const isRefusal = isOutage(fieldsOf(error));
    this.#waitMs = isRefusal ? Math.max(this.retryAfterMs(now) ?? 0, waitNamedIn(String(message))) : 0;
    this.#refusedAt = isRefusal ? now : undefined;
    this.#isWaiting = willRetry;
  }
}

/** When the used-up windows of an `account/rateLimits/updated` open again, in milliseconds since 1970. Else 0. */
export function limitResetOf({ rateLimits }: Fields): number {
  const { primary, secondary } = fieldsOf(rateLimits);
  const usedUp = [primary, secondary].map(fieldsOf).filter(({ usedPercent }) => Number(usedPercent) >= 100);
  return Math.max(0, ...usedUp.map(({ resetsAt }) => Number(resetsAt ?? 0) * 1000));
}

/** The provider's status, if this kind of `codexErrorInfo` has one. */
export function httpStatusOf(kind: unknown): unknown {
  return fieldsOf(Object.values(fieldsOf(kind))[0]).httpStatusCode;
}

function isOutage({ codexErrorInfo: kind, message }: Fields): boolean {
  if (kind === 'other') return BROKEN_CONNECTION.test(String(message));
  if (typeof kind !== 'object') return OUTAGES.has(kind);
  const status = httpStatusOf(kind);
  // With null, there was no answer at all.
  return status === null || (typeof status === 'number' && (status >= 500 || OUTAGE_STATUSES.includes(status)));
}

/** A limit that is met within a stream has no headers, and says "Please try again in 1m30.5s". */
function waitNamedIn(message: string): number {
  const [, minutes = 0, seconds = 0] = /try again in (?:(\d+)m)?(\d+(?:\.\d+)?) ?s/i.exec(message) ?? [];
  return (Number(minutes) * 60 + Number(seconds)) * 1000;
}
