import { StringDecoder } from 'node:string_decoder';
import type { ThreadInjectItemsParams } from '../../codex/protocol.ts';
import { RpcError } from '../../codex/rpc.ts';
import { messageOf } from '../../system/errors.ts';
import { quoteCommand } from '../../system/quote.ts';
import type { FrontContext, Handler } from './handler.ts';
import { sideWork } from './side-work.ts';

const DEFAULT_LIMIT_MS = 3_600_000;
const STREAMED_CHARACTERS = 2 ** 20;
/** How much of each end of the output the user sees, and how much the model gets. */
const SHOWN_CHARACTERS = 2 ** 17;
const TOLD_CHARACTERS = 20_000;

interface Outcome {
  exitCode: number;
  durationMs: number;
  output: Ends;
}

/** `!command`. As in Codex, the request is answered at once and the rest follows as events. */
export const startShellCommand: Handler<'thread/shellCommand'> = ({ threadId, command, timeoutMs }, { context }) => {
  if (typeof command !== 'string') throw new RpcError('The command must be a string.');
  const limitMs = timeoutMs ?? DEFAULT_LIMIT_MS;
  const deadline = AbortSignal.timeout(limitMs);
  const argv = [context.remote.server.greeting.environmentInfo?.shell?.path ?? '/bin/sh', '-c', command];
  const work = sideWork(threadId, command, quoteCommand(argv), context);
  const { conversation, turn, item } = work;

  async function present(): Promise<void> {
    work.begin();
    work.report('started', item);
    const outcome = await run(argv, AbortSignal.any([work.signal, deadline]), context, (delta) =>
      conversation.notify('item/commandExecution/outputDelta', { turnId: turn.id, itemId: item.id, delta }),
    );
    if (deadline.aborted)
      outcome.output.add(`\nIt reached its limit of ${limitMs / 1000} s. Use \`codex-devpod shell\` for longer work.`);
    await context.appServer
      .call('thread/inject_items', { threadId, items: [record(command, outcome)] })
      .catch((error: unknown) =>
        conversation.notify('warning', { message: `The model was not told of this command: ${messageOf(error)}` }),
      );
    work.end(outcome.exitCode, outcome.durationMs, outcome.output.text(SHOWN_CHARACTERS));
  }
  setImmediate(() => void present());
  return Promise.resolve({});
};

async function run(
  argv: string[],
  signal: AbortSignal,
  { remote }: FrontContext,
  stream: (delta: string) => void,
): Promise<Outcome> {
  const startedAt = performance.now();
  const output = new Ends();
  const decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };
  const onOutput = (chunk: Buffer, name: string): void => {
    const text = decoders[name === 'stderr' ? name : 'stdout'].write(chunk);
    if (output.length < STREAMED_CHARACTERS) stream(text);
    output.add(text);
  };
  let exitCode = -1;
  try {
    exitCode = await remote.run({ argv, signal, onOutput });
    if (signal.aborted) output.add('\nThe command was stopped.');
  } catch (error) {
    output.add(`\n${messageOf(error)}`);
  }
  return { exitCode, output, durationMs: Math.round(performance.now() - startedAt) };
}

/** The command as the model gets it, in the form that Codex uses for `!command` and hides from the transcript. */
function record(command: string, { exitCode, durationMs, output }: Outcome): ThreadInjectItemsParams['items'][0] {
  const result = `Exit code: ${exitCode}\nDuration: ${durationMs / 1000} seconds\nOutput:\n${output.text(TOLD_CHARACTERS)}`;
  const text = `<user_shell_command>\n<command>\n${command}\n</command>\n<result>\n${result}\n</result>\n</user_shell_command>`;
  return { type: 'message', role: 'user', content: [{ type: 'input_text', text }] };
}

/** The beginning and end of a text of any length. */
class Ends {
  length = 0;
  #head = '';
  #tail = '';

  add(text: string): void {
    this.length += text.length;
    if (this.#head.length < SHOWN_CHARACTERS) this.#head += text;
    else this.#tail += text;
    if (this.#tail.length > 4 * SHOWN_CHARACTERS) this.#tail = this.#tail.slice(-SHOWN_CHARACTERS);
  }

  text(each: number): string {
    const kept = this.#head + this.#tail;
    const omitted = this.length - 2 * each;
    if (omitted <= 0) return kept;
    // Codex rejects a message with half of a surrogate pair.
    const text = `${kept.slice(0, each)}\n… ${omitted} characters omitted …\n${kept.slice(-each)}`;
    return Buffer.from(text).toString();
  }
}
