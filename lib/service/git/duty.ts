import { AsyncResource } from 'node:async_hooks';
import { actFor, caller, newJobEnd } from '../../system/caller.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { waitAtMost } from '../../system/deadline.ts';
import { messageOf } from '../../system/errors.ts';
import { onOwnGitOpened } from '../../workspace/opened.ts';
import type { Duty } from '../resident.ts';
import { storedCaller } from '../stored-caller.ts';
import { followContainer } from './follower.ts';
import type { GitMethods } from './hand-off.ts';
import { forgetContainer, readContainer, recordContainer, recordFiles } from './records.ts';

/** An exchange that is cut short loses nothing, so the service's end does not wait long for one. */
const LAST_EXCHANGE_LIMIT_MS = 2000;

interface Following {
  stop: AbortController;
  done: Promise<void>;
}

/** Keeps git exchanged for each running container that a command has opened, whether or not a session is open. */
export class GitDuty implements Duty {
  /** By the record's file. */
  readonly #followed = new Map<string, Following>();
  readonly #log = caller().user.warn;
  readonly #end = newJobEnd();
  #isRetired = false;

  /** Bound to the service's own caller, since the work outlasts the command that asks for it. */
  readonly methods: GitMethods = { keepGitExchanged: AsyncResource.bind((file: string) => this.#follow(file)) };

  /** Takes up the containers of earlier services, and from now on those that this process opens. */
  start(cleanup: Cleanup): void {
    cleanup.add(() => this.#stop());
    recordFiles().forEach((file) => this.#follow(file));
    onOwnGitOpened((target, workspace) => {
      const file = recordContainer(target, workspace);
      if (file) this.methods.keepGitExchanged(file);
    });
  }

  isBusy(): boolean {
    return this.#followed.size > 0;
  }

  retire(): void {
    this.#isRetired = true;
    for (const { stop } of this.#followed.values()) stop.abort();
  }

  /** An earlier follower gives way: it has older variables, and may just have seen the container stopped. */
  #follow(file: string): void {
    const record = !this.#isRetired && recordFiles().includes(file) && readContainer(file);
    if (!record) return;
    const earlier = this.#followed.get(file);
    earlier?.stop.abort();
    const stop = new AbortController();
    const follow = async (): Promise<void> => {
      await earlier?.done;
      await followContainer(record, stop.signal);
      if (!stop.signal.aborted) forgetContainer(file);
    };
    const done = actFor(storedCaller(record.variables, this.#end.signal, this.#log), follow)
      .catch((error: unknown) => {
        if (!stop.signal.aborted) this.#log(`No longer exchanging git with ${record.name}: ${messageOf(error)}`);
      })
      .finally(() => this.#followed.get(file)?.stop === stop && this.#followed.delete(file));
    this.#followed.set(file, { stop, done });
  }

  async #stop(): Promise<void> {
    this.retire();
    const all = Promise.all([...this.#followed.values()].map(({ done }) => done));
    await waitAtMost(all, LAST_EXCHANGE_LIMIT_MS);
    this.#end.abort();
  }
}
