import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Host } from '../../tests/support/host.ts';
import { inTime } from '../measure.ts';

type Started = ReturnType<Host['startProgram']>;

const READY = /^(http:\S+)\n|Watching |is running, as/m;
const RESTART_MS = 1000;
/** Node's warnings, stack traces, and trouble that no kill should cause. */
const UNSOUND = /Warning:|^\s+at .*:\d+:\d+\)?$|Cannot use the queue|Could not clean up/m;

export function unsoundLines(lines: string[]): string[] {
  return lines.filter((line) => UNSOUND.test(line));
}

/** A long-running command of the CLI, started again whenever it ends. */
export class Daemon {
  readonly name: string;
  /** What each of its processes printed. */
  readonly logs: Started['output'][] = [];
  /** A gateway's, while it is ready. */
  url: string | undefined;
  readonly #start: () => Started;
  readonly #ownEnds: string[] = [];
  #current: Started | undefined;
  #isStopped = false;

  constructor(name: string, start: () => Started) {
    this.name = name;
    this.#start = start;
  }

  get pid(): number | undefined {
    return this.#current?.child.pid;
  }

  get faults(): string[] {
    const complaints = this.logs.flatMap(({ stderr }) => unsoundLines(stderr.split('\n'))[0] ?? []);
    return [...this.#ownEnds, ...complaints].map((fault) => `${this.name}: ${fault}`);
  }

  /** Settles when it is first ready. */
  start(): Promise<void> {
    return inTime(new Promise((onReady) => void this.#keepRunning(onReady)), this.name);
  }

  kill(): void {
    this.#current?.child.kill('SIGKILL');
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    if (this.#current?.child.kill()) await inTime(this.#current.done, `The end of ${this.name}`);
  }

  async #keepRunning(onReady: () => void): Promise<void> {
    while (!this.#isStopped) {
      const { child, output } = (this.#current = this.#start());
      this.logs.push(output);
      const readiness = (): RegExpExecArray | null => READY.exec(output.stdout) ?? READY.exec(output.stderr);
      const look = (): void => {
        const ready = readiness();
        if (!ready) return;
        this.url = ready[1];
        for (const stream of [child.stdout, child.stderr]) stream.off('data', look);
        onReady();
      };
      for (const stream of [child.stdout, child.stderr]) stream.on('data', look);
      const [status] = (await once(child, 'exit')) as [number | null];
      this.#current = this.url = undefined;
      // A start may fail, as when its workspace is killed under it. Once it is ready, it must outlast any outage.
      if (readiness() && !child.killed) this.#ownEnds.push(`ended with ${status}: ${output.stderr.slice(-300)}`);
      await sleep(RESTART_MS);
    }
  }
}
