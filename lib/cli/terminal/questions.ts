import type { Option } from '@clack/prompts';
import { closeSync, openSync } from 'node:fs';
import type { ReadStream, WriteStream } from 'node:tty';
import { Failure } from '../../system/errors.ts';
import { printable } from '../../system/printable.ts';
import type { Choice, User } from '../../system/user.ts';

// Questions use the controlling terminal, so that piped input stays whole for Codex.
const TERMINAL = '/dev/tty';

export const TERMINAL_QUESTIONS = { canAsk, confirm, choose, askText } satisfies Partial<User>;

function canAsk(): boolean {
  try {
    closeSync(openSync(TERMINAL, 'r+'));
    return true;
  } catch {
    return false;
  }
}

async function choose<Value extends string>(message: string, choices: Choice<Value>[]): Promise<Value> {
  const { select } = await import('@clack/prompts');
  const options = choices.map((choice) => ({ ...choice, label: printable(choice.label) })) as Option<Value>[];
  return onTerminal<Value>((streams) => select({ message: printable(message), options, ...streams }));
}

/** Narrows the choices as the user types. `find` gives those that fit the text so far, labelled for this width. */
export async function search<Value extends string>(
  message: string,
  find: (text: string, columns: number) => Choice<Value>[],
): Promise<Value> {
  const { autocomplete } = await import('@clack/prompts');
  return onTerminal<Value>((streams) =>
    autocomplete<Value>({
      message: printable(message),
      options() {
        return find(this.userInput, streams.output.columns || 80) as Option<Value>[];
      },
      filter: () => true,
      validate: (value) => (value === undefined ? 'Change the search, or press Esc to leave.' : undefined),
      maxItems: 15,
      ...streams,
    }),
  );
}

async function confirm(message: string): Promise<boolean> {
  const prompts = await import('@clack/prompts');
  return onTerminal<boolean>((streams) =>
    prompts.confirm({ message: printable(message), initialValue: false, ...streams }),
  );
}

async function askText(message: string, { isSecret, signal }: Parameters<User['askText']>[1] = {}): Promise<string> {
  const { password, text } = await import('@clack/prompts');
  return onTerminal<string>((streams) =>
    (isSecret ? password : text)({ message: printable(message), signal, ...streams }),
  );
}

async function onTerminal<Answer>(
  ask: (streams: { input: ReadStream; output: WriteStream }) => Promise<Answer | symbol>,
): Promise<Answer> {
  const tty = await import('node:tty');
  const input = new tty.ReadStream(openSync(TERMINAL, 'r'));
  const output = new tty.WriteStream(openSync(TERMINAL, 'w'));
  try {
    const answer = await ask({ input, output });
    if (typeof answer === 'symbol') throw new Failure('cancelled', 'Cancelled.', { fix: 'Nothing was changed.' });
    return answer;
  } finally {
    input.destroy();
    output.destroy();
  }
}
