import { rmSync } from 'node:fs';
import { withLock } from '../store/lock.ts';
import { isRunning, type ProcessRecord, thisProcess } from '../store/owners.ts';
import { caller } from '../system/caller.ts';
import { Failure } from '../system/errors.ts';
import { parseObject } from '../system/fields.ts';
import { listFolder, peek, writeAtomically } from '../system/files.ts';
import { statePath } from '../system/paths.ts';
import { poll } from '../system/poll.ts';

/** Codex unloads a conversation a few seconds after its last client has left. */
const UNLOAD_LIMIT_MS = 10_000;

/** What a conversation is doing while a turn of its own, or of a sub-agent, is under way. */
export type Activity = 'working' | 'needs-you';

/** What the holder says of a conversation. */
export interface ClaimDetails {
  /** The command that has the conversation open. Null if the last one has left; missing if it is the holder itself. */
  clientPid?: number | null;
  /** The socket of the tmux server that this command was started in. */
  tmuxSocket?: string;
  activity?: Activity;
}

/** The process whose Codex has a conversation loaded. That is the service, or a command that runs without it. */
export interface Holder extends ProcessRecord, ClaimDetails {}

/** The conversations that one bridge has loaded. A claim is a file, and is void once its process has ended. */
export class Claims {
  /** The text of each file, so that a claim is written only when it changes. */
  readonly #held = new Map<string, string>();

  /** Throws if the conversation is open elsewhere. */
  async acquire(id: string, details?: ClaimDetails): Promise<void> {
    const isFree = (): boolean => this.#held.has(id) || !isLeftOver(claimOn(id));
    if (!isFree()) {
      await (await import('../control/connect.ts')).releaseIdleSessions({ conversation: id });
      await poll(isFree, { limitMs: UNLOAD_LIMIT_MS, everyMs: 50 });
    }
    if (this.#held.has(id)) return;
    await exclusively(() => {
      if (this.#held.has(id)) return;
      const holder = claimOn(id);
      if (holder) throw inUse(holder);
      this.take(id, details);
    });
  }

  /** Claims without the lock, which is safe for a conversation that is ours, or that nobody else can know of yet. */
  take(id: string, details: ClaimDetails = {}): void {
    const text = JSON.stringify({ ...thisProcess(), ...details });
    if (this.#held.get(id) === text) return;
    writeAtomically(claimFile(id), text);
    this.#held.set(id, text);
  }

  release(id: string): void {
    if (this.#held.delete(id)) rmSync(claimFile(id), { force: true });
  }

  releaseAll(): void {
    for (const id of this.#held.keys()) this.release(id);
  }
}

/** The holder of a conversation that a command has open, or that is at work. */
export function holderOf(id: string): Holder | undefined {
  const holder = claimOn(id);
  return isLeftOver(holder) ? undefined : holder;
}

/** The process that a user would look for: the command that has the conversation open, or else the holder. */
export function holderProcess({ clientPid, pid }: Holder): number {
  return clientPid ?? pid;
}

function claimOn(id: string): Holder | undefined {
  // A power cut can leave an empty file.
  const holder = parseObject<Holder>(peek(claimFile(id))?.toString());
  return holder && isRunning(holder) ? holder : undefined;
}

/** Nobody uses the conversation, and Codex is about to unload it. */
function isLeftOver(holder: Holder | undefined): boolean {
  return holder?.clientPid === null && !holder.activity;
}

/** Each conversation that is open now. */
export function openConversations(): Map<string, Holder> {
  const holders = claimedIds().map((id) => [id, holderOf(id)] as const);
  return new Map(holders.flatMap(([id, holder]) => (holder ? [[id, holder]] : [])));
}

/** Hands over the files of claims whose process has ended, while no one can renew them. */
export async function withVoidClaims(use: (files: string[]) => void): Promise<void> {
  const voidIds = (): string[] => claimedIds().filter((id) => !claimOn(id));
  if (voidIds().length > 0) await exclusively(() => use(voidIds().map(claimFile)));
}

export function dropVoidClaims(): Promise<void> {
  return withVoidClaims((files) => files.forEach((file) => rmSync(file, { force: true })));
}

export function inUse(holder: Holder, place = `another codex-devpod (process ${holderProcess(holder)})`): Failure {
  if (holder.clientPid === null && holder.activity) {
    return new Failure('conversation-in-use', 'A turn is still running in this conversation.', {
      fix: 'Join it with `codex-devpod resume ID`, or wait until `codex-devpod sessions` shows that it has ended.',
    });
  }
  return new Failure('conversation-in-use', `This conversation is already open in ${place}.`, {
    fix: 'Continue it there, or close it there first.',
  });
}

/** The tmux server that the caller runs in, if any. */
export function tmuxSocket(): string | undefined {
  return caller().env.TMUX?.replace(/,\d+,-?\d+$/, '') || undefined;
}

function exclusively(work: () => void): Promise<void> {
  return withLock(claimFolder(), work, { isQuiet: true, timeoutMs: 30_000 });
}

function claimedIds(): string[] {
  return listFolder(claimFolder()).flatMap((file) => /\/([\w-]+)\.json$/.exec(file)?.[1] ?? []);
}

function claimFile(id: string): string {
  return claimFolder(`${encodeURIComponent(id)}.json`);
}

/** The folder's name carries the version of its format. */
function claimFolder(...names: string[]): string {
  return statePath('open-v1', ...names);
}
