import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 2;

/** Runs long synchronous work, and lets the event loop turn at a `yield` every few milliseconds. */
export async function inSlices<Result>(work: Generator<void, Result>): Promise<Result> {
  for (let until = performance.now() + SLICE_MS; ;) {
    const step = work.next();
    if (step.done) return step.value;
    if (performance.now() < until) continue;
    await setImmediate();
    until = performance.now() + SLICE_MS;
  }
}

/** After a run, the next waits this many times as long, so that a large project does not keep a core busy. */
const REST_FACTOR = 4;
const LONGEST_REST_MS = 5000;

/** Runs work in the background, one run at a time. Any number of requests during a run give one more run. */
export class Repeater {
  readonly #work: () => Promise<void>;
  #running: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isWanted = false;
  #isStopped = false;
  #restsUntil = 0;

  /** `work` must not reject. */
  constructor(work: () => Promise<void>) {
    this.#work = work;
  }

  request(): void {
    this.#isWanted = true;
    if (this.#running || this.#timer || this.#isStopped) return;
    this.#timer = setTimeout(() => this.#start(), Math.max(0, this.#restsUntil - performance.now())).unref();
  }

  /** Counts other work, which took this long, as a run. */
  restAfter(workedMs: number): void {
    this.#restsUntil = performance.now() + Math.min(workedMs * REST_FACTOR, LONGEST_REST_MS);
  }

  /** Settles after a whole run that began after this call. */
  async runNow(): Promise<void> {
    await this.#running;
    if (this.#isStopped) return;
    clearTimeout(this.#timer);
    if (!this.#running) this.#start();
    await this.#running;
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    await this.#running;
  }

  #start(): void {
    const startedAt = performance.now();
    this.#timer = undefined;
    this.#isWanted = false;
    this.#running = this.#work().finally(() => {
      this.#running = undefined;
      this.restAfter(performance.now() - startedAt);
      if (this.#isWanted) this.request();
    });
  }
}
