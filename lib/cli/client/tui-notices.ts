import type { TuiView } from '../../bridge/front/tui-view.ts';
import { note } from '../../system/dialog.ts';
import { divertNotices, latestWarnings } from '../terminal/user.ts';

/** Brings notices into the TUI, which covers what was printed before it and is garbled by what is printed beside it. */
export class TuiNotices {
  /** Announcements wait here for the TUI. Warnings are printed at once, since a question or a long wait may follow. */
  readonly #unprinted = new Set<string>();
  #view: TuiView | undefined;

  constructor() {
    divertNotices((message, isWarning) => {
      if (isWarning && !this.#view) return false;
      this.#unprinted.add(message);
      this.#view?.show(message);
      return true;
    });
  }

  /** Starts to show notices in the TUI, which is about to take the terminal. */
  showIn(view: TuiView): void {
    this.#view = view;
    for (const message of [...latestWarnings, ...this.#unprinted]) view.show(message);
  }

  /** Gives notices back to the terminal, and prints those that nobody has seen. */
  release(): void {
    divertNotices(undefined);
    for (const message of this.#unprinted) if (this.#view?.unshown.has(message) ?? true) note(message);
  }
}
