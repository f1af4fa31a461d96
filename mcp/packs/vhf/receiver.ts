import { withLock } from '../../../lib/store/lock.ts';
import { warn } from '../../../lib/system/dialog.ts';
import { Failure, hasCode } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { oneAtATime } from '../../../lib/system/one-at-a-time.ts';
import { statePath } from '../../../lib/system/paths.ts';
import { errorLine } from '../../frame/results.ts';
import { type Tuning, tuningOf } from './channels.ts';
import { BYTES_PER_SECOND, Cutter } from './cutter.ts';
import { Outbox, type OutboxTarget } from './outbox.ts';
import { listen } from './rtl-fm.ts';
import { settingOf } from './settings.ts';

/** How much silence a scan hears before it moves on. */
const DWELL_BYTES = BYTES_PER_SECOND / 4;

export interface RecordOptions extends OutboxTarget {
  squelch: number;
  limitSeconds: number;
}

/** One session's use of the receiver. rtl_fm runs only while it records. */
export class Receiver {
  readonly #outbox = new Outbox();
  /** More than one tuning makes a scan. */
  #tunings = [tuningOf(16, 'international')];
  #recording: RecordOptions | undefined;
  #heard: { tuning: Tuning; cutter: Cutter } | undefined;
  #stop: (() => Promise<void>) | undefined;
  #error: string | undefined;
  readonly #inTurn = oneAtATime();
  #isClosed = false;

  get isRecording(): boolean {
    return this.#recording !== undefined;
  }

  get status(): Fields {
    return {
      ...(this.#heard?.tuning ?? this.#tunings[0]),
      scanning: this.#tunings.length > 1 ? this.#tunings.map(({ channel }) => channel) : undefined,
      recording: this.isRecording,
      squelch: this.#recording?.squelch,
      squelch_open: this.#heard?.cutter.isOpen,
      error: this.#error,
      ...this.#outbox.status,
    };
  }

  tune(tunings: Tuning[]): Promise<Fields> {
    return this.#restart(() => (this.#tunings = tunings));
  }

  record(recording: RecordOptions | undefined): Promise<Fields> {
    return this.#restart(() => (this.#recording = recording));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    if (this.isRecording) warn('The VHF recording has stopped, because its session has ended.');
    await this.record(undefined);
    await this.#outbox.close();
  }

  /** Applies one change at a time. It settles once samples flow, so that the call learns of a missing receiver. */
  #restart(change: () => unknown): Promise<Fields> {
    return this.#inTurn(async () => {
      await this.#stop?.();
      change();
      if (this.#recording && !this.#isClosed) await this.#start(this.#recording);
      return { status: this.status };
    });
  }

  #start(recording: RecordOptions): Promise<void> {
    const stopping = new AbortController();
    this.#outbox.destination = recording;
    this.#error = undefined;
    return new Promise((onSamples, reject) => {
      const ended = exclusively(() => this.#receive(recording, onSamples, stopping.signal)).catch((error: Error) => {
        this.#recording = undefined;
        this.#error = errorLine(error);
        reject(error);
      });
      this.#stop = (): Promise<void> => {
        stopping.abort();
        return ended;
      };
    });
  }

  /** rtl_fm can scan, but does not say where it has stopped. So each channel gets a run of its own. */
  async #receive({ squelch, limitSeconds }: RecordOptions, onSamples: () => void, signal: AbortSignal): Promise<void> {
    const isScan = this.#tunings.length > 1;
    for (let turn = 0; !signal.aborted; turn++) {
      const tuning = this.#tunings[turn % this.#tunings.length] as Tuning;
      const cutter = new Cutter(limitSeconds, (transmission) => this.#outbox.add(transmission, tuning));
      this.#heard = { tuning, cutter };
      try {
        for await (const chunk of listen(tuning.frequency_hz, squelch, signal)) {
          if (this.#outbox.isFull) {
            const fix = 'See `write_error` in vhf_get_status, then start again.';
            throw new Failure('outbox-full', 'Too many recordings are waiting for the workspace.', { fix });
          }
          onSamples();
          cutter.push(chunk);
          // A station that never pauses must not hold the scan for good.
          if (isScan && (cutter.hasReachedLimit || (!cutter.isOpen && cutter.quietBytes >= DWELL_BYTES))) break;
        }
      } finally {
        cutter.cut();
        this.#heard = undefined;
      }
    }
  }
}

/** Holds a lock for the whole recording, since rtl_fm releases the device between the channels of a scan. */
async function exclusively(work: () => Promise<void>): Promise<void> {
  try {
    await withLock(statePath(`vhf-receiver-${settingOf('device')}`), work, { isQuiet: true, timeoutMs: 0 });
  } catch (cause) {
    if (!hasCode(cause, 'timeout')) throw cause;
    const fix = 'Stop its recording first. If it was killed, try again in 10 s.';
    throw new Failure('receiver-busy', 'Another codex-devpod session is using the receiver.', { fix, cause });
  }
}
