import { setTimeout as sleep } from 'node:timers/promises';
import { GitExchange } from '../git/exchange/exchange.ts';
import type { Operation, SideChanges } from '../git/exchange/progress.ts';
import { TICK_MS } from '../git/exchange/stamps.ts';
import { type OwnGit, partsOf, requireOrigin } from '../git/own-git.ts';
import type { Link } from '../link/link.ts';
import { warn } from '../system/dialog.ts';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { shown } from '../system/printable.ts';
import { quote } from '../system/quote.ts';
import { firstFew } from '../system/wording.ts';
import { keepNotice, recordNotice } from './notices.ts';
import type { Workspace } from './workspace.ts';

const POLL_MS = 500;
/** A git command writes several files, so a background exchange waits until they have been quiet this long. */
const QUIET_MS = 250;
const LINES_SHOWN = 20;

/** Runs the git exchange for one session: around each command, and whenever either side changes in between. */
export class GitSync {
  readonly #own: OwnGit;
  readonly #exchange: GitExchange;
  readonly #afterPoll: (() => void) | undefined;
  readonly #timer = setInterval(() => this.#poll(), POLL_MS).unref();
  readonly #said = new Set<string>();
  #running: Promise<void> | undefined;
  #isStopped = false;
  /** Why the last exchange failed, and the stamps' digest at that time. */
  #failed: { error: unknown; digest: string } | undefined;

  /** `afterPoll` is called when an exchange that no command asked for may have brought the workspace's work. */
  constructor(own: OwnGit, link: () => Link, afterPoll?: () => void) {
    const { folder, host, workspace } = own;
    this.#own = own;
    this.#afterPoll = afterPoll;
    const onKept = (lines: string[]): void => recordNotice(keptNotice(own.top, lines));
    this.#exchange = new GitExchange({ folder, host, workspace, link, onKept, mirror: partsOf(folder).gitDir });
  }

  /** Settles once each side has the other's work; undefined if none is pending. A failure is reported, not thrown. */
  catchUp(): Promise<void> | undefined {
    if (this.#running) return this.#running.then(() => this.catchUp());
    const changes = this.#exchange.state.changes();
    if (!changes.host && !changes.workspace) return this.#tellOfOperations('host');
    // With no git in the workspace there is nothing to do, until something changes.
    if (hasCode(this.#failed?.error, 'no-git') && this.#failed?.digest === changes.digest) return undefined;
    return this.#start(changes).then(() => {
      const problem = this.#problem();
      if (problem) this.#sayOnce(problem);
      else this.#tellOfOperations('host');
    });
  }

  /** Starts the shells ahead of a command that is likely to change the repository. */
  prepare(): void {
    this.#exchange.prepare();
  }

  async close(): Promise<void> {
    if (this.#isStopped) return;
    await this.finish();
    this.#sumUp();
  }

  /** Ends with no last exchange and no message, as when the workspace has gone. */
  stop(): void {
    this.#isStopped = true;
    clearInterval(this.#timer);
    this.#exchange.close();
  }

  /** Runs the last exchange, and leaves no process on either side. Says what went wrong, if anything did. */
  async finish(): Promise<string | undefined> {
    clearInterval(this.#timer);
    await this.#running;
    // The second exchange only confirms the first, so that the next start need not look.
    for (let round = 0; round < 2; round++) {
      const changes = this.#exchange.state.changes();
      if ((!changes.host && !changes.workspace) || this.#failed?.digest === changes.digest) break;
      await sleep(Math.max(0, TICK_MS + 2 - changes.ageMs));
      await this.#start(changes);
    }
    this.#exchange.close();
    return this.#problem();
  }

  /** Exchanges for a client that leaves a session which stays open. The next client is told again of any problem. */
  async settle(): Promise<void> {
    await this.catchUp();
    this.#sumUp();
    this.#said.clear();
  }

  #sumUp(): void {
    const problem = this.#problem();
    if (problem) (this.#said.has(problem) ? keepNotice : recordNotice)(problem);
    else this.#tellOfOperations('workspace');
  }

  #poll(): void {
    if (this.#running) return;
    const changes = this.#exchange.state.changes();
    const isDue = (changes.host || changes.workspace) && changes.ageMs > QUIET_MS;
    if (!isDue || changes.digest === this.#failed?.digest) return;
    void this.#start(changes).then(() => this.#exchange.state.mayHaveReachedHost(changes) && this.#afterPoll?.());
  }

  #start({ digest }: SideChanges): Promise<void> {
    const exchange = async (): Promise<void> => {
      requireOrigin(this.#own.folder, this.#own.top);
      await this.#exchange.run();
      this.#failed = undefined;
    };
    const failed = (error: unknown): void => {
      this.#failed = { error, digest };
      // A new shell finds a git that has been installed meanwhile.
      if (hasCode(error, 'no-git')) this.#exchange.close();
    };
    return (this.#running = exchange()
      .catch(failed)
      .finally(() => (this.#running = undefined)));
  }

  #problem(): string | undefined {
    if (!this.#failed) return undefined;
    const { error } = this.#failed;
    if (hasCode(error, 'no-git') && !this.#exchange.state.changes().workspace) return undefined;
    const reset = `codex-devpod shell -- rm ${quote(`${this.#own.workspace.gitDir}/HEAD`)}`;
    const fix = hasCode(error, 'git-failed')
      ? `${(error as Failure).fix} If the workspace's repository is beyond repair, \`${reset}\` sets it aside for a new one.`
      : error instanceof Failure && error.fix;
    return [
      `Git work in ${shown(this.#own.top)} has not been exchanged. Each side keeps its own, and the next command tries again.`,
      messageOf(error),
      ...(fix ? [fix] : []),
    ].join('\n');
  }

  #tellOfOperations(side: Operation['side']): undefined {
    for (const { what, folder } of this.#exchange.state.operations().filter((one) => one.side === side)) {
      const where = side === 'host' ? 'on the host' : 'in the workspace';
      this.#sayOnce(
        `${shown(folder)} has ${what} under way ${where}. Finish or abort it there: until then, the other side gets neither that branch nor what is staged.`,
      );
    }
  }

  #sayOnce(message: string): void {
    if (!this.#said.has(message)) warn(message);
    this.#said.add(message);
  }
}

function keptNotice(top: string, lines: string[]): string {
  return [
    `Git in ${shown(top)}:`,
    ...firstFew(lines, LINES_SHOWN).map((line) => `  ${line}`),
    '`git show NAME` shows what is kept, and `git for-each-ref refs/codex-devpod` lists it all.',
  ].join('\n');
}

/** Starts the git exchange for a workspace that has a git directory of its own. `current` follows reconnections. */
export function startGitSync(
  current: () => Pick<Workspace, 'link' | 'ownGit'>,
  afterPoll?: () => void,
): GitSync | undefined {
  const { ownGit } = current();
  return ownGit && new GitSync(ownGit, () => current().link, afterPoll);
}
