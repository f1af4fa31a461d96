/** Runs steps at once, unless one must wait. Steps that come meanwhile wait behind it, in order. */
export class InOrder {
  #last: Promise<void> | undefined;

  /** `prerequisite` is asked when the step's turn has come, and gives undefined if there is nothing to wait for. */
  run(step: () => void, prerequisite?: () => Promise<void> | undefined): void {
    const waiting = this.#last ? this.#last.then(prerequisite) : prerequisite?.();
    if (!waiting) return step();
    const done = waiting.then(step, step).finally(() => {
      if (this.#last === done) this.#last = undefined;
    });
    this.#last = done;
  }
}
