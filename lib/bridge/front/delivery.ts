/** Keeps the app-server's messages to one client in order, also around the replies that a handler gives. */
export class Delivery {
  readonly #holds = new Set<Promise<void>>();
  #delivered: Promise<unknown> = Promise.resolve();

  /** Messages that come from now on wait for `until`, which must not reject. */
  hold(until: Promise<void>): void {
    this.#holds.add(until);
    void until.then(() => this.#holds.delete(until));
  }

  /** A handler takes some promise steps to pass a reply on, and what came after that reply must not overtake it. */
  add(deliver: () => unknown): void {
    setImmediate(() => {
      if (this.#holds.size > 0) this.#delivered = Promise.all([this.#delivered, ...this.#holds]);
      this.#delivered = this.#delivered.then(deliver);
    });
  }

  released(): Promise<unknown> {
    return Promise.all(this.#holds);
  }
}
