import { once } from 'node:events';
import path from 'node:path';
import type { SessionFilter } from '../../control/protocol.ts';
import { stdioWith } from '../../control/service-side.ts';
import { findHostCodex } from '../../provision/host-codex.ts';
import { actFor, type Caller, caller, newJobEnd } from '../../system/caller.ts';
import { Cleanup } from '../../system/cleanup.ts';
import { withDeadline } from '../../system/deadline.ts';
import { Failure, messageOf } from '../../system/errors.ts';
import { isWithin } from '../../system/paths.ts';
import type { User } from '../../system/user.ts';
import type { ClientKind } from '../clients.ts';
import { hostFoldersOf } from '../host-folders.ts';
import { openSession, type Session } from '../session.ts';
import type { SessionSpec } from '../spec.ts';
import { Audience } from './audience.ts';
import { HostSources, workspaceStamp } from './sources.ts';

/** A link that has gone silent, as after a laptop's sleep, is not waited for: a new session is quicker. */
const CHECK_LIMIT_MS = 2000;

/**
 * A session as a job of its own, which does not end with the command that opened it. It keeps that command's
 * variables and folder, and speaks to whichever commands are using it.
 */
export class PooledSession {
  readonly key: string;
  readonly spec: SessionSpec;
  readonly kind: ClientKind;
  readonly audience: Audience;
  readonly cleanup = new Cleanup();
  /** Undefined while it opens. */
  session: Session | undefined;
  /** It may stay open with no client and no turn, and be lent to another command. */
  isReusable = true;

  readonly #closing = newJobEnd();
  /** Aborts with the reason, as soon as the session begins to close. */
  readonly closing = this.#closing.signal;
  readonly #ended = newJobEnd();
  readonly #sources = new HostSources();
  readonly #caller: Caller;
  #workspaceStamp: Promise<string | undefined> | undefined;

  /** The current caller is the opener. */
  constructor(key: string, spec: SessionSpec, kind: ClientKind, log: Pick<User, 'warn'>) {
    const { env, cwd, user } = caller();
    this.key = key;
    this.spec = spec;
    this.kind = kind;
    this.audience = new Audience(user, log);
    const job = {
      ended: this.#ended.signal,
      crash: (error: unknown) => void this.close(crashFailure(error)),
      dependOn: (file: string) => this.#sources.add(file),
      forbidReuse: () => void (this.isReusable = false),
    };
    this.#caller = { env, cwd, stdio: stdioWith(), user: this.audience.user, job };
  }

  /** It is opening, or has a client or a turn. */
  get isBusy(): boolean {
    return !this.session || this.audience.users.size > 0 || this.session.bridge.turns.atWork().length > 0;
  }

  /** All use of the session goes through here, so that what it starts is the session's and not the command's. */
  run<Result>(work: () => Result): Result {
    return actFor(this.#caller, work);
  }

  /** Rejects as soon as the session is closed, whatever the opening is waiting for. */
  async open(): Promise<Session> {
    const opening = this.run(() => openSession(this.spec, this.kind, this.cleanup));
    const closed = once(this.closing, 'abort').then(() => Promise.reject(this.closing.reason as Failure));
    const session = await Promise.race([opening, closed]);
    this.session = session;
    this.audience.endOpening();
    this.#sources.seal();
    if (this.isReusable)
      this.#workspaceStamp = workspaceStamp(session.bridge.remote.server, session.target).catch(() => undefined);
    void session.bridge.broken.then((failure) => this.close(failure));
    return session;
  }

  /** An idle session holds no port of the host, allows no host at the gate, and does not count as a run. */
  rest(): void {
    this.session?.ports.release();
    this.session?.guard.rest();
    this.session?.gate.rest();
  }

  /** Undoes `rest`. The current caller gets the guard's questions, and is told where the ports are. */
  async wake(): Promise<void> {
    const { session, audience, kind } = this;
    await session?.guard.wake();
    await this.run(() => session?.gate.wake());
    if (!session || kind.isBackground) return;
    const isAttended = (): boolean => audience.users.size > 0;
    await session.ports.open(caller().user, {
      isAttended,
      hasTui: kind.name === 'codex-tui',
      turns: session.bridge.turns,
    });
  }

  /** Whether a session that was opened now would be the same, and the workspace still answers. */
  async isCurrent({ bridge: { remote }, hostCodex, target }: Session, meanwhile: () => void): Promise<boolean> {
    if (!remote.server.isReachable) return false;
    const inWorkspace = Promise.all([this.#workspaceStamp, workspaceStamp(remote.server, target)]);
    const onHost = this.#sources.isUnchanged() ? findHostCodex(this.spec.settings.codex) : undefined;
    if (onHost) meanwhile();
    const late = (): Error => new Error('The workspace does not answer.');
    return withDeadline(Promise.all([inWorkspace, onHost]), CHECK_LIMIT_MS, late).then(
      ([[then, now], codex]) =>
        then === now && codex?.executable === hostCodex.executable && codex.version === hostCodex.version,
      () => false,
    );
  }

  fits({ workspace, folder, conversation, container }: SessionFilter): boolean {
    if (!this.session) return (workspace ?? folder ?? conversation ?? container) === undefined;
    const { target, bridge } = this.session;
    const overlaps = (one: string): boolean => isWithin(folder ?? path.sep, one) || isWithin(one, folder ?? path.sep);
    return (
      (workspace === undefined || workspace === target.key) &&
      (folder === undefined || hostFoldersOf(target, bridge.remote.workspace).some(overlaps)) &&
      (container === undefined || container === bridge.remote.workspace.containerId) &&
      (conversation === undefined || bridge.hasLoaded(conversation))
    );
  }

  /** Settles once nothing of the session is left on either side. Its clients are told the first reason. */
  async close(reason = new Failure('bridge-closed', 'The session has closed.', { fix: 'Try again.' })): Promise<void> {
    this.isReusable = false;
    this.#closing.abort(reason);
    await this.run(() => this.cleanup.run());
    this.#ended.abort(reason);
  }
}

export function crashFailure(error: unknown): Failure {
  const detail = error instanceof Error ? error.stack : messageOf(error);
  return new Failure('crashed', `Something went wrong that we did not foresee.\n${detail}`, {
    fix: 'Please report it. Conversations are kept, and other sessions go on.',
    cause: error,
  });
}
