import { fieldsOf, listOf } from '../../system/fields.ts';

export interface RunningCommand {
  /** The script that the model or the user wrote. */
  text: string;
  /** The conversation that started it, if that is known. */
  threadId: string | undefined;
  ended: AbortSignal;
}

/** The commands that are running in the workspace, so that a question can say which one caused it. */
export class RunningCommands {
  readonly #running = new Map<unknown, Omit<RunningCommand, 'ended'> & { ending: AbortController }>();

  /** `params` are those of `process/start`. */
  start(id: unknown, { argv, env }: { argv?: unknown; env?: unknown }): void {
    const words = listOf(argv).map(String);
    const text = /^-l?c$/.test(words.at(-2) ?? '') ? (words.at(-1) ?? '') : words.join(' ');
    const { CODEX_THREAD_ID: threadId } = fieldsOf(env);
    this.#running.set(id, {
      text,
      threadId: typeof threadId === 'string' ? threadId : undefined,
      ending: new AbortController(),
    });
  }

  end(id: unknown): void {
    this.#running.get(id)?.ending.abort();
    this.#running.delete(id);
  }

  endAll(): void {
    for (const id of this.#running.keys()) this.end(id);
  }

  /** The latest comes first. */
  list(): RunningCommand[] {
    return [...this.#running.values()]
      .reverse()
      .map(({ ending, ...command }) => ({ ...command, ended: ending.signal }));
  }
}
