import { withDeadline } from '../../system/deadline.ts';
import { Failure } from '../../system/errors.ts';
import type { Workspace } from '../../workspace/workspace.ts';

const REDIAL_AFTER_MS = 8000;
const MOST_AT_ONCE = 16;

/**
 * Opens a workspace on a bad network. An attempt made while the network was down may hang for minutes after it is back,
 * and a slow one looks the same. So earlier attempts go on beside each new one, and the first to succeed is taken.
 */
export class Dialer {
  readonly #open: () => Promise<Workspace>;
  #calls: Promise<Workspace>[] = [];

  constructor(open: () => Promise<Workspace>) {
    this.#open = open;
  }

  /** Makes one more attempt. Throws if that fails, or if none succeeds soon. */
  async next(): Promise<Workspace> {
    const latest = this.#open();
    latest.catch(() => this.#forget(latest));
    if (this.#calls.push(latest) > MOST_AT_ONCE) this.#calls.splice(0, 1).forEach(hangUp);
    const first = Promise.any(this.#calls.map((call) => call.then(() => ({ call }))));
    const silence = (): Failure => new Failure('timeout', 'It does not answer.', { fix: 'Check the network.' });
    const { call } = await withDeadline(Promise.race([latest.then(() => first), first]), REDIAL_AFTER_MS, silence);
    this.#forget(call);
    return call;
  }

  close(): void {
    this.#calls.splice(0).forEach(hangUp);
  }

  #forget(call: Promise<Workspace>): void {
    this.#calls = this.#calls.filter((other) => other !== call);
  }
}

/** Closes a workspace's link, now or whenever its opening gets through. */
export function hangUp(call: Workspace | Promise<Workspace>): void {
  Promise.resolve(call)
    .then(({ link }) => link.close())
    .catch(() => undefined);
}
