import { existsSync } from 'node:fs';
import { automationFile } from '../store/database.ts';
import { actFor, caller } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { warn } from '../system/dialog.ts';
import { adviceOf } from '../system/errors.ts';
import { oneAtATime } from '../system/one-at-a-time.ts';
import { withoutRepeats } from '../system/without-repeats.ts';
import { isSuperseded } from '../update/installation.ts';
import type { Duty, Resident } from './resident.ts';
import type { AutomationOptions, Shifts } from './shifts.ts';

const LOOK_EVERY_MS = 1000;
const MOST_WARNINGS = 20;

/** Has an on-demand service fire triggers, run saved monitors and work off the queue, for as long as there are any. */
export class AutomationDuty implements Duty {
  readonly #resident: Resident;
  readonly #options: AutomationOptions;
  readonly #own = caller();
  readonly #inTurn = oneAtATime();
  readonly #warnOnce = withoutRepeats(warn, MOST_WARNINGS);
  #shifts: Shifts | undefined;
  #looks = 0;
  #isClosed = false;

  /** The first look comes a second later, so that it does not slow the command that started the service. */
  constructor(resident: Resident, options: AutomationOptions, cleanup: Cleanup) {
    this.#resident = resident;
    this.#options = options;
    const timer = setInterval(() => this.#looks === 0 && void this.look(), LOOK_EVERY_MS);
    cleanup.add(() => {
      clearInterval(timer);
      this.#isClosed = true;
      return this.#inTurn(async () => this.#shifts?.close());
    });
  }

  isBusy(): boolean {
    return this.#shifts?.isBusy ?? false;
  }

  retire(): void {
    void this.look();
  }

  /** The work is the service's own, whichever command asks for the look. */
  look(): Promise<void> {
    this.#looks++;
    return actFor(this.#own, () =>
      this.#inTurn(() => this.#look())
        .catch((error: unknown) => this.#warnOnce(`Cannot use the queue: ${adviceOf(error)}`))
        .finally(() => this.#looks--),
    );
  }

  async #look(): Promise<void> {
    if (this.#isClosed) return;
    if (isSuperseded()) this.#resident.retire();
    // A user who has no automation has no database, and the service then never loads SQLite.
    if (!this.#shifts && !existsSync(automationFile())) return;
    this.#shifts ??= new (await import('./shifts.ts')).Shifts(this.#resident, this.#options);
    await this.#shifts.review();
  }
}
