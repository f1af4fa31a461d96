import { existsSync } from 'node:fs';
import { runSavedMonitors, type SavedMonitors } from '../monitor/monitors.ts';
import type { OwnRuns } from '../runs/ownership.ts';
import { withVariablesOf } from '../runs/variables.ts';
import type { SessionHost } from '../session/run-bridges.ts';
import { prepareWorker } from '../session/worker.ts';
import type { Settings } from '../settings/table.ts';
import { automationFile, Store } from '../store/database.ts';
import { Cleanup } from '../system/cleanup.ts';
import { note, warn } from '../system/dialog.ts';
import { liveOnDemand, liveService, ON_DEMAND } from '../triggers/presence.ts';
import { startScheduler } from '../triggers/scheduler.ts';
import { startServiceWith } from '../triggers/summon.ts';
import { lastingCommand } from './definition.ts';
import type { RunNews } from './desktop.ts';
import { hasOnDemandWork, isLeftToOthers, onDemandAdopts } from './on-demand-work.ts';
import { reportNews } from './service.ts';

/** A package manager may take a while to put the new program in place. */
const SUCCESSOR = { tries: 60, everyMs: 3000 };

export interface AutomationOptions {
  /** Read each time that there is work after there was none. */
  settings(): Promise<Settings>;
  onNews(news: RunNews): void;
}

/** One period in which this service is the scheduler. */
interface Shift {
  own: OwnRuns;
  /** Stops the scheduler alone. */
  scheduling: Cleanup;
  cleanup: Cleanup;
  /** Begins nothing more, and settles once the runs that have begun are over. */
  retire(): Promise<void>;
}

/** Decides when an on-demand service is the scheduler: while there is work, and no other service does it. */
export class Shifts {
  readonly #host: SessionHost;
  readonly #options: AutomationOptions;
  readonly #store = new Store();
  /** The current shift, and those that are finishing their runs. */
  readonly #open = new Set<Shift>();
  #current: Shift | undefined;
  #successor = { tries: 0, nextAt: 0 };

  constructor(host: SessionHost, options: AutomationOptions) {
    this.#host = host;
    this.#options = options;
  }

  get isBusy(): boolean {
    const { tries } = this.#successor;
    return this.#open.size > 0 || (tries > 0 && tries < SUCCESSOR.tries);
  }

  async review(): Promise<void> {
    const store = this.#store;
    const isNeeded = existsSync(automationFile()) && !liveService(store) && hasOnDemandWork(store, this.#current?.own);
    if (!isNeeded || this.#host.isRetired) await this.#stepDown();
    if (!isNeeded || liveOnDemand(store)) this.#successor.tries = 0;
    else await (this.#host.isRetired ? this.#startSuccessor() : this.#begin());
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open].map(({ cleanup }) => cleanup.run()));
    this.#store.close();
  }

  async #begin(): Promise<void> {
    await this.#stepDown();
    const settings = await this.#options.settings();
    const [store, cleanup] = [this.#store, new Cleanup()];
    const { worker } = prepareWorker(this.#host, settings, cleanup, {
      adopts: (run) => onDemandAdopts(store, run),
      yields: (run): boolean => !monitors.has(run.source) && isLeftToOthers(store, run),
      withVariables: withVariablesOf,
    });
    const scheduling = new Cleanup();
    cleanup.add(() => scheduling.run());
    try {
      const shared = worker.queue.store;
      const isTaken = shared.transaction(
        () => liveOnDemand(shared) ?? void startScheduler(worker, scheduling, { workspaceKey: ON_DEMAND }),
      );
      if (isTaken) return await cleanup.run();
    } catch (error) {
      await cleanup.run();
      throw error;
    }
    reportNews(worker, this.#options.onNews);
    const monitors: SavedMonitors = runSavedMonitors(worker, cleanup);
    worker.start();
    const retire = (): Promise<void> => {
      monitors.retire();
      return worker.retire();
    };
    this.#open.add((this.#current = { own: worker.own, scheduling, cleanup, retire }));
    note('Taking on the triggers, saved monitors and queued runs.');
  }

  async #stepDown(): Promise<void> {
    const shift = this.#current;
    if (!shift) return;
    this.#current = undefined;
    await shift.scheduling.run();
    void shift
      .retire()
      .then(() => shift.cleanup.run())
      .then(() => this.#open.delete(shift));
  }

  async #startSuccessor(): Promise<void> {
    const successor = this.#successor;
    if (successor.tries >= SUCCESSOR.tries || performance.now() < successor.nextAt) return;
    successor.nextAt = performance.now() + SUCCESSOR.everyMs;
    if (++successor.tries === SUCCESSOR.tries)
      warn('No newer service has taken over the triggers and saved monitors. Run `codex-devpod service start`.');
    else await startServiceWith(lastingCommand());
  }
}
