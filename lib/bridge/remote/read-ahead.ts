import { pathToFileURL } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { errorReply, type Message, RpcError } from '../../codex/rpc.ts';
import { type Fields, listOf } from '../../system/fields.ts';
import type { ExecServer } from './exec-server.ts';

const METADATA_ONLY = /^fs\/(getMetadata(Batch)?|watchMissing)$/;
/** Codex sends each round as soon as the one before is answered. A later request wants a fresh answer. */
const KEEP_MS = 100;

interface Read {
  method: string;
  params: Fields;
}

interface Guess extends Read {
  answer: Promise<Fields>;
}

/**
 * Codex finds a project's instructions and skills in rounds of reads, each after the last one's answers. The later
 * rounds are sent with the first. An answer serves once, for the very same request, and never after a request that
 * could change a file.
 */
export class ReadAhead {
  readonly #server: Pick<ExecServer, 'call'>;
  readonly #directoryUrl: string;
  readonly #toCodex: (message: Message) => void;
  readonly #guesses = new Set<Guess>();

  constructor(server: Pick<ExecServer, 'call' | 'directory'>, toCodex: (message: Message) => void) {
    this.#server = server;
    this.#directoryUrl = pathToFileURL(server.directory).href;
    this.#toCodex = toCodex;
  }

  /** Sees each of Codex's requests, and says whether it will answer this one. */
  take({ id, method = '', params = {} }: Message): boolean {
    const guess = this.#withdraw({ method, params });
    guess?.answer.then(
      (result) => this.#toCodex({ id, result }),
      // Any other failure is exec-server's end, which closes Codex's connection.
      (error: unknown) => error instanceof RpcError && this.#toCodex(errorReply(id, error)),
    );
    if (guess) return true;
    if (!METADATA_ONLY.test(method)) this.forget();
    for (const read of readsAfter({ method, params }, this.#directoryUrl)) this.#guess(read);
    return false;
  }

  forget(): void {
    this.#guesses.clear();
  }

  #guess(read: Read): void {
    this.#withdraw(read);
    const guess = { ...read, answer: this.#server.call(read.method, read.params) };
    const drop = (): boolean => this.#guesses.delete(guess);
    const expire = (): unknown => setTimeout(drop, KEEP_MS).unref();
    // A failed read is dropped at once. Codex skips a missing file, and a later reader must not get that error.
    guess.answer.then(expire, read.method === 'fs/readFile' ? drop : expire);
    this.#guesses.add(guess);
  }

  #withdraw({ method, params }: Read): Guess | undefined {
    const guess = [...this.#guesses].find((one) => one.method === method && isDeepStrictEqual(one.params, params));
    if (guess) this.#guesses.delete(guess);
    return guess;
  }
}

/** What Codex asks next, if the directory is its project's root. Each read keeps the first one's sandbox. */
function readsAfter({ method, params: { path, paths, sandbox } }: Read, directoryUrl: string): Read[] {
  if (method === 'fs/getMetadata' && path === `${directoryUrl}/.git`) {
    return [{ method, params: { path: `${directoryUrl}/.agents/skills`, sandbox } }];
  }
  if (method !== 'fs/getMetadataBatch' || listOf(paths)[0] !== `${directoryUrl}/AGENTS.override.md`) return [];
  const instructions = `${directoryUrl}/AGENTS.md`;
  return [
    { method, params: { paths: [instructions], sandbox } },
    { method: 'fs/readFile', params: { path: instructions, sandbox } },
  ];
}
