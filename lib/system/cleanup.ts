import { warn } from './dialog.ts';
import { messageOf } from './errors.ts';

/** Releases what was acquired, in reverse order. One step that fails does not stop the rest. */
export class Cleanup {
  #steps: (() => unknown)[] = [];
  #running: Promise<void> | undefined;

  /** A step that arrives after `run` began, from work that was still under way, is not lost. */
  add(step: () => unknown): void {
    this.#steps.push(step);
    this.#running &&= this.#running.then(() => this.#drain());
  }

  run(): Promise<void> {
    // The steps start a moment later, so that `#running` is set by the time a step calls back in.
    return (this.#running ??= Promise.resolve().then(() => this.#drain()));
  }

  async #drain(): Promise<void> {
    for (let step = this.#steps.pop(); step; step = this.#steps.pop()) {
      try {
        await step();
      } catch (error) {
        warn(`Could not clean up: ${messageOf(error)}`);
      }
    }
  }
}
