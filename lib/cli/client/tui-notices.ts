import type { TuiView } from '../../bridge/front/tui-view.ts';
import { note } from '../../system/dialog.ts';
import { divertNotices, latestWarnings } from '../terminal/user.ts';

/** Brings notices into the TUI, which covers what was printed before it and is garbled by what is printed beside it. */
export class TuiNotices {
  /** Announcements wait for the TUI. Warnings do not: a question about one, or a long wait, may come first. */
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

  /** Call it when the TUI takes the terminal. */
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
