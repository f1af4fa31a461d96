import { mkdirSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import path from 'node:path';
import { wavHeader } from '../../../gpu-worker/wav.ts';
import { timeLimited, waitAtMost } from '../../../lib/system/deadline.ts';
import { warn } from '../../../lib/system/dialog.ts';
import { messageOf } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { statePath } from '../../../lib/system/paths.ts';
import { type FileAccess, WorkspaceFiles } from '../../frame/workspace-files.ts';
import type { Tuning } from './channels.ts';
import { BYTES_PER_SECOND, type Transmission } from './cutter.ts';

/** Enough for more than an hour of speech. */
const LIMIT_BYTES = 128 * 2 ** 20;
const RETRY_MS = 1000;
const WRITE_TIMEOUT_MS = 120_000;
const CLOSE_TIMEOUT_MS = 3000;
const RECENT_COUNT = 20;

export interface OutboxTarget {
  access: () => FileAccess;
  folder: string;
}

/** Recordings on their way to the workspace, in order. They wait here while the workspace cannot be written to. */
export class Outbox {
  /** Waiting recordings go to the destination that was set last. */
  destination: OutboxTarget | undefined;
  readonly #closing = new AbortController();
  readonly #waiting: { name: string; wav: Buffer; facts: Fields }[] = [];
  #recent: Fields[] = [];
  #problem: string | undefined;
  #delivering: Promise<void> = Promise.resolve();
  #latestStart = 0;

  get isFull(): boolean {
    return this.#waiting.reduce((size, { wav }) => size + wav.length, 0) > LIMIT_BYTES;
  }

  get status(): Fields {
    const { length: waiting } = this.#waiting;
    return { folder: this.destination?.folder, recent: this.#recent, waiting, write_error: this.#problem };
  }

  add({ startedAt, samples }: Transmission, { channel, frequency_hz }: Tuning): void {
    // Samples that arrive in a burst must not share a name.
    this.#latestStart = Math.max(startedAt, this.#latestStart + 1);
    const started = new Date(this.#latestStart).toISOString();
    const name = `${started.replace(/[-:]/g, '')}_${channel ? `ch${channel}` : `${frequency_hz}Hz`}.wav`;
    const facts = { channel, frequency_hz, started, seconds: samples.length / BYTES_PER_SECOND };
    const wav = Buffer.concat([wavHeader(samples.length), samples]);
    if (this.#waiting.push({ name, wav, facts }) === 1) this.#delivering = this.#deliver();
  }

  /** Recordings that the workspace does not take in time are saved on the host. */
  async close(): Promise<void> {
    await waitAtMost(this.#delivering, CLOSE_TIMEOUT_MS);
    this.#closing.abort();
    if (this.#waiting.length === 0) return;
    const folder = statePath('vhf-recordings');
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (const { name, wav } of this.#waiting) writeFileSync(path.join(folder, name), wav);
    warn(`Recordings that could not be written to the workspace are in ${folder}.`);
  }

  async #deliver(): Promise<void> {
    const { signal } = this.#closing;
    for (let next = this.#waiting[0]; next && this.destination && !signal.aborted; next = this.#waiting[0]) {
      const { access, folder } = this.destination;
      try {
        // A call's own `files` are not used, since a monitor ignores what those write.
        const files = new WorkspaceFiles(access, timeLimited(WRITE_TIMEOUT_MS, signal));
        const file = await files.write(path.posix.join(folder, next.name), next.wav);
        this.#recent = [...this.#recent, { file, ...next.facts }].slice(-RECENT_COUNT);
        this.#problem = undefined;
        this.#waiting.shift();
      } catch (error) {
        this.#problem = messageOf(error);
        await sleep(RETRY_MS, undefined, { signal }).catch(() => undefined);
      }
    }
  }
}
