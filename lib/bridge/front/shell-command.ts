import { StringDecoder } from 'node:string_decoder';
import { messageOf } from '../../system/errors.ts';
import { type Fields, fieldsOf } from '../../system/fields.ts';
import { quoteCommand } from '../../system/quote.ts';
import type { Connection, Handler } from './connection.ts';
import { commandItem, finishedItem, sideWork } from './side-work.ts';

const DEFAULT_LIMIT_MS = 3_600_000;
const STREAMED_CHARACTERS = 2 ** 20;
/** Of each end of the output. */
const SHOWN_CHARACTERS = 2 ** 17;
const TOLD_CHARACTERS = 20_000;

interface Outcome {
  exitCode: number;
  durationMs: number;
  output: Ends;
}

/** `!command`. As in Codex, the request is answered at once and the rest follows as events. */
export const startShellCommand: Handler = (params, connection) => {
  setImmediate(() => void present(params, connection));
  return Promise.resolve({});
};

async function present(params: Fields, connection: Connection): Promise<void> {
  const { threadId } = params;
  const work = sideWork(threadId, connection);
  const command = String(params.command);
  const shell = fieldsOf(fieldsOf(connection.remote.server.greeting.environmentInfo).shell).path;
  const argv = [typeof shell === 'string' ? shell : '/bin/sh', '-c', command];
  const item = commandItem(command, connection, quoteCommand(argv));
  work.begin();
  work.report('started', item);

  const deadline = AbortSignal.timeout(Number(params.timeoutMs ?? DEFAULT_LIMIT_MS));
  const outcome = await run(argv, AbortSignal.any([work.signal, deadline]), connection, (delta) =>
    connection.notify('item/commandExecution/outputDelta', { threadId, turnId: work.turn.id, itemId: item.id, delta }),
  );
  await connection
    .call('thread/inject_items', { threadId, items: [record(command, outcome)] })
    .catch((error: unknown) => {
      connection.notify('warning', {
        threadId,
        message: `The model was not told of this command: ${messageOf(error)}`,
      });
    });

  const { exitCode, durationMs, output } = outcome;
  work.report('completed', finishedItem(item, exitCode, durationMs, output.text(SHOWN_CHARACTERS)));
  work.end(durationMs);
}

async function run(
  argv: string[],
  signal: AbortSignal,
  { remote }: Connection,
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

/** In the form that Codex gives its own such commands, and that it hides from the transcript. */
function record(command: string, { exitCode, durationMs, output }: Outcome): Fields {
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
