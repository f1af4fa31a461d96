import { actFor, caller } from '../system/caller.ts';
import { withDeadline } from '../system/deadline.ts';
import { Failure, hasCode } from '../system/errors.ts';
import { commandAddressFiles, readAddress, type ServiceAddress } from './addresses.ts';
import type { Calls } from './channel.ts';
import { allAddresses, connectTo } from './connect.ts';
import type { ControlMethods } from './protocol.ts';

type Ask<Methods, Result> = (methods: Calls<Methods>) => Promise<Result>;

/** A process that may have sessions: this one, a service, or a command that runs its session itself. */
export class Holder<Methods> {
  readonly #address: ServiceAddress | undefined;
  readonly #own: Calls<Methods> | undefined;

  static others<Methods>(): Holder<Methods>[] {
    const addresses = [...allAddresses(), ...commandAddressFiles().flatMap((file) => readAddress(file) ?? [])];
    return addresses.filter(({ pid }) => pid !== process.pid).map((address) => new Holder({ address }));
  }

  constructor({ address, own }: { address?: ServiceAddress; own?: Calls<Methods> }) {
    this.#address = address;
    this.#own = own;
  }

  /** Undefined if the process has ended, or is of a version with no such method. `signal` hangs up. */
  async ask<Result>(ask: Ask<Methods, Result>, signal: AbortSignal): Promise<Result | undefined> {
    const own = this.#own;
    if (own) return actFor({ ...caller(), job: { ended: signal } }, () => ask(own));
    const channel = await connectTo<Methods & ControlMethods>(this.#address);
    const hangUp = (): void => channel?.close();
    signal.addEventListener('abort', hangUp);
    try {
      return channel && !signal.aborted ? await ask(channel.peer as Calls<Methods>) : undefined;
    } catch (error) {
      if (hasCode(error, 'service-ended', 'unsupported')) return undefined;
      throw error;
    } finally {
      signal.removeEventListener('abort', hangUp);
      hangUp();
    }
  }

  /** As `ask`, with a limit: the process may be a command that the user has suspended. */
  askWithin<Result>(limitMs: number, ask: Ask<Methods, Result>): Promise<Result | undefined> {
    const ending = new AbortController();
    const silent = (): Failure =>
      new Failure('service-silent', `Process ${this.#address?.pid ?? process.pid} of codex-devpod does not answer.`, {
        fix: 'If it is suspended, continue it or end it. Then try again.',
      });
    return withDeadline(this.ask(ask, ending.signal), limitMs, silent).finally(() => ending.abort());
  }
}
