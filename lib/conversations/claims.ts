import { existsSync, readdirSync, rmSync } from 'node:fs';
import { withLock } from '../store/lock.ts';
import { caller } from '../system/caller.ts';
import { Failure } from '../system/errors.ts';
import { readText, writeAtomically } from '../system/files.ts';
import { birthOf } from '../system/liveness.ts';
import { statePath } from '../system/paths.ts';

/** The process that has a conversation open. */
export interface Holder {
  pid: number;
  birth: string | undefined;
  /** The socket of the tmux server that it was started in. */
  tmuxSocket?: string;
}

/** The conversations that one bridge has open. A claim is a file, and is void once its process has ended. */
export class Claims {
  readonly #held = new Set<string>();
  #holder: Holder | undefined;

  /** Throws if the conversation is open elsewhere. */
  async contend(id: string): Promise<void> {
    if (this.#held.has(id)) return;
    await exclusively(() => {
      const holder = this.#held.has(id) ? undefined : holderOf(id);
      if (holder) throw inUse(holder);
      this.take(id);
    });
  }

  /** For a conversation that no one else can know of yet. */
  take(id: string): void {
    if (this.#held.has(id)) return;
    this.#holder ??= { pid: process.pid, birth: birthOf(process.pid), tmuxSocket: tmuxSocket() };
    writeAtomically(claimFile(id), JSON.stringify(this.#holder));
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
  const text = readText(claimFile(id));
  if (text === undefined) return undefined;
  try {
    const holder = JSON.parse(text) as Holder;
    return holder.birth !== undefined && holder.birth === birthOf(holder.pid) ? holder : undefined;
  } catch {
    // A power cut can leave an empty file.
    return undefined;
  }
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

/** The tmux server that we run in, if any. */
export function tmuxSocket(): string | undefined {
  return caller().env.TMUX?.replace(/,\d+,-?\d+$/, '') || undefined;
}

function exclusively(work: () => void): Promise<void> {
  return withLock(claimFolder(), () => Promise.resolve(work()), { isQuiet: true, timeoutMs: 30_000 });
}

function claimedIds(): string[] {
  const names = existsSync(claimFolder()) ? readdirSync(claimFolder()) : [];
  return names.flatMap((name) => /^([\w-]+)\.json$/.exec(name)?.[1] ?? []);
}

function claimFile(id: string): string {
  return claimFolder(`${encodeURIComponent(id)}.json`);
}

/** The folder's name carries the version of its format. */
function claimFolder(...names: string[]): string {
  return statePath('open-v1', ...names);
}
