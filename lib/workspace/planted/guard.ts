import { type FSWatcher, watch } from 'node:fs';
import path from 'node:path';
import { caller } from '../../system/caller.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { oneAtATime } from '../../system/one-at-a-time.ts';
import { ancestors } from '../../system/paths.ts';
import { onDisk, type RawPath } from '../../system/raw-path.ts';
import { keepNotice, recordNotice } from '../notices.ts';
import { noteOpened } from '../opened.ts';
import type { OpenOptions, Workspace, WorkspaceTarget } from '../workspace.ts';
import { inspectBetweenRuns } from './between-runs.ts';
import { approveCredentials, readableCredentials } from './credentials.ts';
import { rawStatsOf } from './entries.ts';
import { Inspector } from './inspector.ts';
import { Repeater } from './pace.ts';
import {
  allStoredReaches,
  canWrite,
  expectedFolders,
  expectedReach,
  liesIn,
  type Reach,
  reachOf,
  storedReach,
  storeReach,
} from './reach.ts';
import type { GitSurvey } from './survey.ts';
import { announceRun, clearKilledRuns, isWatched } from './watches.ts';

/** A file's time can be this far behind the clock. */
const CLOCK_TICK_MS = 20;
/** An open this quick only attached to a running container, so its inspection can wait until Codex has started. */
const QUICK_OPEN_MS = 1000;

/** Keeps the host's git from running what a workspace writes in the folders that it mounts. */
export interface Guard {
  /** The workspace, whose `open` inspects the mounted folders before and after. */
  target: WorkspaceTarget;
  /** Asks for an inspection, which runs in the background. */
  afterCommand(): void;
  /** Inspects at once, for a client that is leaving. What it finds is stored, and printed when the command ends. */
  settle(): Promise<void>;
  /** Ends the run of a session that stays open, so that what changes from now on may be the user's own doing. */
  rest(): void;
  /** Begins the next run. The current caller is asked about what has changed meanwhile. */
  wake(): Promise<void>;
}

const nothing = (): Promise<void> => Promise.resolve();

/** Call this before the workspace's own clean-up steps are added, so that the last inspection comes after them. */
export function guardWorkspace(target: WorkspaceTarget, cleanup: Cleanup): Guard {
  if (!target.abilities.mountsHostFolders)
    return { target, afterCommand: () => undefined, settle: nothing, rest: () => undefined, wake: nothing };
  const guard = new MountGuard(target);
  cleanup.add(() => guard.close());
  return guard;
}

class MountGuard implements Guard {
  readonly target: WorkspaceTarget;
  readonly #unguarded: WorkspaceTarget;
  readonly #inspector: Inspector;
  readonly #inspections = new Repeater(() => this.#inspectQuietly({ walks: true }));
  readonly #pointerInspections = new Repeater(() => this.#inspectQuietly({ walks: false }));
  /** An inspection may start inside a session, whose own warnings go to its clients and may reach no person. */
  readonly #user = caller().user;
  #reach: Reach | undefined;
  /** The folders that have a baseline. */
  #surveyed: RawPath[] = [];
  #survey: GitSurvey | undefined;
  /** Whether another session was running on these folders when this one began. */
  #wasWatched = false;
  #watchers: FSWatcher[] = [];
  #endRun: (() => void) | undefined;
  #announced: string[] = [];
  #isResting = false;
  readonly #inTurn = oneAtATime();
  #isClosed = false;
  #isSettling = false;

  constructor(target: WorkspaceTarget) {
    this.#unguarded = target;
    this.target = { ...target, open: (options) => this.#open(options) };
    this.#inspector = new Inspector(target, (message) => this.#tell(message));
  }

  afterCommand(): void {
    if (this.#isResting) void inspectBetweenRuns(this.#unguarded.key, this.#unguarded);
    else this.#inspections.request();
  }

  rest(): void {
    this.#isResting = true;
    this.#endRun?.();
    this.#endRun = undefined;
  }

  wake(): Promise<void> {
    return this.#inTurn(async () => {
      const reach = this.#reach;
      if (!this.#isResting || !reach) return;
      this.#inspector.forgetSaid();
      const unwatchedUntil = isWatched(reach) ? undefined : Infinity;
      const survey = await this.#inspector.inspect({ reach, isNewGround: () => false, unwatchedUntil, mayAsk: true });
      await approveCredentials(readableCredentials(survey.configs.files, reach), this.#unguarded);
      this.#isResting = false;
      this.#announce(this.#announced);
    });
  }

  async settle(): Promise<void> {
    this.#isSettling = true;
    await this.#inspections.runNow();
    this.#isSettling = false;
    this.#inspector.save();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const watcher of this.#watchers) watcher.close();
    await Promise.all([this.#inspections.stop(), this.#pointerInspections.stop()]);
    await this.#inspectQuietly({ walks: true });
    this.#inspector.save();
    this.#endRun?.();
  }

  async #open(options: OpenOptions): Promise<Workspace> {
    if (!this.#reach) await this.#catchUp(options);
    const openedAt = Date.now() - CLOCK_TICK_MS;
    const workspace = await this.#unguarded.open(options);
    try {
      if (this.#isClosed) return workspace;
      this.#announce(workspace.hostFolder === undefined ? [] : [workspace.hostFolder]);
      const reach = reachOf(workspace);
      if (JSON.stringify(reach) !== JSON.stringify(this.#reach)) await this.#extendTo(reach, openedAt, options);
      else if (Date.now() - openedAt > QUICK_OPEN_MS) this.#inspections.request();
      else setTimeout(() => this.#inspections.request(), QUICK_OPEN_MS).unref();
      this.#watchPointers(reach);
      const configs = options.mayStart && this.#survey?.configs.files;
      if (configs) await approveCredentials(readableCredentials(configs, reach), this.#unguarded);
      noteOpened(this.#unguarded, workspace);
      return workspace;
    } catch (error) {
      await workspace.link.close();
      throw error;
    }
  }

  /** Takes the baseline of the paths that no workspace could write, and judges what has changed in the rest. */
  async #catchUp({ mayStart }: OpenOptions): Promise<void> {
    const { key } = this.#unguarded;
    const startedAt = performance.now();
    const stored = storedReach(key);
    const expected = expectedReach(this.#unguarded);
    const reach = stored ?? expected;
    this.#wasWatched = isWatched(reach);
    const wasKilled = clearKilledRuns(key);
    this.#surveyed = [...reach.roots, ...expected.hidden];
    // After a first start that failed, it is not known whether the container had the real git directory.
    const gitDirectories = stored?.isExpected ? [] : expected.hidden.filter((folder) => !canWrite(reach, folder));
    this.#survey = await this.#inspector.inspect({
      reach,
      gitDirectories,
      isNewGround: unreached((file) => canWrite(reach, file) || liesIn(gitDirectories, file)),
      unwatchedUntil: this.#wasWatched ? undefined : Infinity,
      mayAsk: mayStart,
      reportsAll: wasKilled,
    });
    if (!stored) storeReach(key, reach);
    this.#reach = reach;
    this.#inspections.restAfter(performance.now() - startedAt);
    this.#announce(expectedFolders(this.#unguarded));
  }

  /** The container's real mounts are known only once it is open. */
  async #extendTo(reach: Reach, openedAt: number, { mayStart }: OpenOptions): Promise<void> {
    const surveyed = this.#surveyed;
    try {
      this.#survey = await this.#inspector.inspect({
        reach,
        isNewGround: unreached((file) => canWrite(reach, file) && !liesIn(surveyed, file)),
        unwatchedUntil: this.#wasWatched || !mayStart ? undefined : openedAt,
        mayAsk: mayStart,
      });
      this.#reach = reach;
      this.#surveyed = [...surveyed, ...reach.roots];
    } finally {
      storeReach(this.#unguarded.key, reach);
    }
  }

  #announce(folders: string[]): void {
    if (folders.length === 0 || this.#isClosed || this.#endRun) return;
    this.#announced = folders;
    this.#endRun = announceRun(this.#unguarded.key, folders);
  }

  /** Without its `.git` file a worktree is no checkout, so that file is put back without waiting for a command to end. */
  #watchPointers(reach: Reach): void {
    for (const watcher of this.#watchers) watcher.close();
    const hasPointer = (folder: RawPath): boolean => rawStatsOf(path.join(folder, '.git'))?.isFile() === true;
    const tops = [...new Set(reach.places.flatMap(ancestors))].filter((top) => canWrite(reach, top) && hasPointer(top));
    const onChange = (_event: string, name: string | null): void => {
      if (name === null || name.toLowerCase() === '.git') this.#pointerInspections.request();
    };
    this.#watchers = tops.flatMap(
      (top) => ifPossible(() => watch(onDisk(top), { persistent: false }, onChange).on('error', () => undefined)) ?? [],
    );
  }

  async #inspectQuietly(extent: { walks: boolean }): Promise<void> {
    if (this.#reach && !this.#isResting)
      await this.#inspector.inspectQuietly({ reach: this.#reach, isNewGround: () => false }, extent);
  }

  #tell(message: string): void {
    // At the end, a terminal is about to get the stored notices.
    if ((this.#isClosed || this.#isSettling) && this.#user.isWatching()) return recordNotice(message);
    keepNotice(message);
    this.#user.warn(message);
  }
}

/** Narrows a test to the paths that no workspace has been able to write. */
function unreached(isCandidate: (file: RawPath) => boolean): (file: RawPath) => boolean {
  const reaches = allStoredReaches();
  return (file) => isCandidate(file) && !reaches.some((reach) => canWrite(reach, file));
}
