import attachScript from '../../../remote-scripts/attach.sh';
import reattachScript from '../../../remote-scripts/reattach.sh';
import replayScript from '../../../remote-scripts/replay.sh';
import type { Link } from '../../link/link.ts';
import { type ReportingProcess, startReporting } from '../../link/reports.ts';
import type { Process } from '../../system/processes.ts';
import { readThrough } from '../../system/read-through.ts';
import type { Launched } from './launch.ts';

interface Listener {
  data(chunk: Buffer): void;
  attached(): void;
  /** The link closed or was let go, or exec-server ended: from here these look the same. */
  detached(): void;
}

/**
 * The bytes to and from one exec-server, each delivered exactly once across any number of links. So neither side of
 * Codex ever sees a link drop, and neither one's own time limit for reconnecting applies.
 */
export class ResumableStream {
  /** How many bytes have been written, and how many have been passed to the listener. */
  sent = 0;
  received = 0;

  readonly #launched: Launched;
  readonly #listener: Listener;
  /** The bytes that were sent, and that exec-server is not yet known to have. */
  #unconfirmed: Buffer[] = [];
  #confirmed = 0;
  #attached: Process | undefined;
  #attempt = 0;
  #isPaused = false;

  constructor(launched: Launched, listener: Listener) {
    this.#launched = launched;
    this.#listener = listener;
    // The greeting went with the start script. With no link attached yet, this write only counts it as sent.
    this.write(launched.greeting.line);
    this.#attach(launched.process);
  }

  get isPaused(): boolean {
    return this.#isPaused;
  }

  write(bytes: Buffer): void {
    this.#unconfirmed.push(bytes);
    this.sent += bytes.length;
    this.#attached?.stdin.write(bytes);
  }

  /** Forgets what exec-server is known to have read. */
  confirm(offset: number): void {
    let whole = 0;
    for (const bytes of this.#unconfirmed) {
      if (this.#confirmed >= offset) break;
      const length = Math.min(bytes.length, offset - this.#confirmed);
      this.#confirmed += length;
      if (length === bytes.length) whole++;
      else this.#unconfirmed[whole] = bytes.subarray(length);
    }
    this.#unconfirmed = this.#unconfirmed.slice(whole);
  }

  setPaused(isPaused: boolean): void {
    this.#isPaused = isPaused;
    this.#attached?.stdout[isPaused ? 'pause' : 'resume']();
  }

  detach(): void {
    const attached = this.#attached;
    if (!attached) return;
    this.#attached = undefined;
    attached.stdin.end();
    attached.stop();
    this.#listener.detached();
  }

  /**
   * Goes on over another link. False if exec-server is gone; throws if this link fails too. `ping` writes a request
   * and gives its id. The answer marks one point in both the live output and the log, and we switch over there.
   */
  async reattach(link: Link, ping: () => string, signal: AbortSignal): Promise<boolean> {
    this.detach();
    const { tag, handles } = this.#launched;
    const start = async (text: string, variables: Record<string, string>): Promise<ReportingProcess> => {
      const started = await startReporting(link, { text, variables: { ...handles, ...variables } }, tag);
      signal.addEventListener('abort', () => started.process.stop());
      if (signal.aborted) started.process.stop();
      return started;
    };

    const closedAgain = (): Error => new Error('the link closed again');
    const live = await start(`${attachScript}\n${reattachScript}`, { attempt: String(++this.#attempt) });
    const { ready: delivered, gone } = await live.reports;
    if (gone !== undefined) return false;
    if (delivered === undefined) throw closedAgain();
    // No link can mend a stream whose count is wrong.
    if (!/^\d+$/.test(delivered) || Number(delivered) > this.sent) return false;
    const marker = `"${ping()}"`;
    this.confirm(Number(delivered));
    const written = this.#sendUnconfirmed(live.process, this.#confirmed);
    if (!(await readThrough(live.process.stdout, marker, () => undefined))) throw closedAgain();

    const replay = await start(replayScript, { marker, from: String(Number(handles.log_origin) + this.received) });
    if ('gone' in (await replay.reports)) return false;
    const isWhole = await readThrough(replay.process.stdout, marker, (bytes) => signal.aborted || this.#deliver(bytes));
    replay.process.stop();
    if (!isWhole || signal.aborted) throw closedAgain();
    this.#sendUnconfirmed(live.process, written);
    this.#attach(live.process);
    this.#listener.attached();
    return true;
  }

  /** Writes all from `offset` on, and gives the offset reached. */
  #sendUnconfirmed({ stdin }: Process, offset: number): number {
    let position = this.#confirmed;
    for (const bytes of this.#unconfirmed) {
      if (position + bytes.length > offset) stdin.write(bytes.subarray(Math.max(0, offset - position)));
      position += bytes.length;
    }
    return position;
  }

  #attach(process: Process): void {
    this.#attached = process;
    const lose = (): void => (this.#attached === process ? this.detach() : undefined);
    process.stdout.on('data', (chunk: Buffer) => this.#attached === process && this.#deliver(chunk));
    process.stdout.once('end', lose);
    process.exited.then(lose, lose);
    this.setPaused(this.#isPaused);
  }

  #deliver(bytes: Buffer): void {
    this.received += bytes.length;
    this.#listener.data(bytes);
  }
}
