import { rmSync } from 'node:fs';
import { withLock } from '../store/lock.ts';
import { isRunning, type ProcessRecord, thisProcess } from '../store/owners.ts';
import { caller } from '../system/caller.ts';
import { Failure } from '../system/errors.ts';
import { listFolder, readText, writeAtomically } from '../system/files.ts';
import { parseObject } from '../system/fields.ts';
import { statePath } from '../system/paths.ts';

/** The process that has a conversation open. */
export interface Holder extends ProcessRecord {
  /** The socket of the tmux server that the process was started in. */
  tmuxSocket?: string;
}

/** The conversations that one bridge has open. A claim is a file, and is void once its process has ended. */
export class Claims {
  readonly #held = new Set<string>();

  /** Throws if the conversation is open elsewhere. */
  async acquire(id: string): Promise<void> {
    if (this.#held.has(id)) return;
    await exclusively(() => {
      const holder = this.#held.has(id) ? undefined : holderOf(id);
      if (holder) throw inUse(holder);
      this.take(id);
    });
  }

  /** Claims without the lock, which is safe for a conversation that no other process can know of yet. */
  take(id: string): void {
    if (this.#held.has(id)) return;
    writeAtomically(claimFile(id), JSON.stringify({ ...thisProcess(), tmuxSocket: tmuxSocket() }));
    this.#held.add(id);
  }

  release(id: string): void {
    if (this.#held.delete(id)) rmSync(claimFile(id), { force: true });
  }

  releaseAll(): void {
    for (const id of this.#held) this.release(id);
  }
}

export function holderOf(id: string): Holder | undefined {
  // A power cut can leave an empty file.
  const holder = parseObject<Holder>(readText(claimFile(id)));
  return holder && isRunning(holder) ? holder : undefined;
}

/** Each conversation that is open now. */
export function openConversations(): Map<string, Holder> {
  const holders = claimedIds().map((id) => [id, holderOf(id)] as const);
  return new Map(holders.flatMap(([id, holder]) => (holder ? [[id, holder]] : [])));
}

/** Hands over the files of claims whose process has ended, while no one can renew them. */
export async function withVoidClaims(use: (files: string[]) => void): Promise<void> {
  const voidIds = (): string[] => claimedIds().filter((id) => !holderOf(id));
  if (voidIds().length > 0) await exclusively(() => use(voidIds().map(claimFile)));
}

export function dropVoidClaims(): Promise<void> {
  return withVoidClaims((files) => files.forEach((file) => rmSync(file, { force: true })));
}

export function inUse({ pid }: Holder, place = `another codex-devpod (process ${pid})`): Failure {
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
