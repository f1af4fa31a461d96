import { existsSync } from 'node:fs';
import { automationFile, Store } from '../store/database.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { unattended, warn } from '../system/dialog.ts';
import { adviceOf } from '../system/errors.ts';
import { withoutRepeats } from '../system/without-repeats.ts';
import { untidyTasks } from '../tasks/due.ts';
import { Tasks } from '../tasks/tasks.ts';
import type { Duty } from './resident.ts';

const LOOK_EVERY_MS = 1000;
const MOST_AT_ONCE = 8;
const MOST_WARNINGS = 20;

/** Stops the machines of tasks that rest, and removes those of tasks that are closed. */
export class TaskDuty implements Duty {
  readonly #tidying = new Set<string>();
  readonly #warnOnce = withoutRepeats(warn, MOST_WARNINGS);
  readonly #timer = setInterval(() => this.#look(), LOOK_EVERY_MS);
  #store: Store | undefined;

  constructor(cleanup: Cleanup) {
    cleanup.add(() => {
      this.retire();
      this.#store?.close();
    });
  }

  isBusy(): boolean {
    return this.#tidying.size > 0;
  }

  retire(): void {
    clearInterval(this.#timer);
  }

  #look(): void {
    if (!existsSync(automationFile())) return;
    try {
      const tasks = new Tasks((this.#store ??= new Store()));
      const due = untidyTasks(tasks.store).filter((id) => !this.#tidying.has(id));
      for (const id of due.slice(0, MOST_AT_ONCE - this.#tidying.size)) void this.#tidy(tasks, id);
    } catch (error) {
      this.#warnOnce(`Cannot read the tasks: ${adviceOf(error)}`);
    }
  }

  async #tidy(tasks: Tasks, id: string): Promise<void> {
    this.#tidying.add(id);
    try {
      const { tidyTask } = await import('../tasks/tidy.ts');
      await unattended(() => tidyTask(tasks, tasks.get(id)));
    } catch (error) {
      this.#warnOnce(`Cannot stop or remove the machine of the task ${id}: ${adviceOf(error)}`);
    } finally {
      this.#tidying.delete(id);
    }
  }
}
