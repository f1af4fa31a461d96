import { note } from '../../system/dialog.ts';
import { divertNotices, latestWarnings } from '../terminal/user.ts';

/** Brings notices into the TUI, which covers what was printed before it and is garbled by what is printed beside it. */
export class TuiNotices {
  /** Announcements wait here for the TUI. Warnings are printed at once, since a question or a long wait may follow. */
  readonly #unprinted = new Set<string>();
  #show: ((notice: string) => void) | undefined;

  constructor() {
    divertNotices((message, isWarning) => {
      if (isWarning && !this.#show) return false;
      this.#unprinted.add(message);
      this.#show?.(message);
      return true;
    });
  }

  /** Starts to show notices in the TUI, which is about to take the terminal. */
  showIn(show: (notice: string) => void): void {
    this.#show = show;
    for (const message of [...latestWarnings, ...this.#unprinted]) show(message);
  }

  /** Gives notices back to the terminal, and prints those that nobody has seen. */
  release(unshown: string[] | undefined): void {
    divertNotices(undefined);
    for (const message of this.#unprinted) if (unshown?.includes(message) ?? true) note(message);
  }
}
