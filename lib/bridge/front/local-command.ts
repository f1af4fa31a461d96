import { randomUUID } from 'node:crypto';
import { adviceOf } from '../../system/errors.ts';
import { type Fields, fieldsOf, listOf, objectsOf } from '../../system/fields.ts';
import { printable } from '../../system/printable.ts';
import { quoteCommand } from '../../system/quote.ts';
import type { Choice } from '../../system/user.ts';
import type { Connection } from './connection.ts';
import { commandItem, finishedItem, type SideWork, sideWork } from './side-work.ts';

const SUBMISSIONS = ['turn/start', 'turn/steer', 'thread/queue/add'];
const LONGEST_HOLD_MS = 2000;
const CANCEL = { label: 'Cancel', description: 'Change nothing' };

/** Answers `\NAME WORDS` on the host. The text that it gives is for the user alone. */
export type LocalCommand = (words: string[], user: User) => Promise<string>;

interface User {
  signal: AbortSignal;
  /** Undefined if they decline. The labels must differ. */
  choose: (question: string, choices: Choice<string>[]) => Promise<string | undefined>;
}

interface Call {
  command: LocalCommand;
  name: string;
  words: string[];
}

/** The command that a request holds, if its whole input is one. What a model sends through the TUI comes wrapped. */
export function localCallIn(method: string, params: Fields, commands: Map<string, LocalCommand>): Call | undefined {
  if (commands.size === 0 || !SUBMISSIONS.includes(method)) return undefined;
  const [first, ...attachments] = objectsOf(params.input);
  if (first?.type !== 'text' || attachments.length > 0) return undefined;
  const [, typed = '', rest = ''] = /^\s*[\\/](\S+)(.*)/s.exec(String(first.text)) ?? [];
  const name = typed.toLowerCase();
  const command = commands.get(name);
  return command && { command, name, words: rest.split(/\s+/).filter(Boolean) };
}

/**
 * `result` is what the app-server would have answered, and the rest follows as events. The TUI shows nothing else
 * while the model's text streams, so that should be held back until `shown`.
 */
export function startLocalCall(
  call: Call,
  method: string,
  params: Fields,
  connection: Connection,
): { result: Fields; shown: Promise<void> } {
  const { threadId, input, clientUserMessageId = null } = params;
  const work = sideWork(threadId, connection);
  const shown = new Promise<void>((onShown) => {
    setTimeout(onShown, LONGEST_HOLD_MS);
    setImmediate(() => {
      work.begin();
      if (method === 'thread/queue/add') connection.notify('thread/queue/changed', { threadId });
      // The TUI shows a message as waiting until it comes back.
      const echo = { type: 'userMessage', id: randomUUID(), clientId: clientUserMessageId, content: input };
      if (method !== 'turn/start') for (const stage of ['started', 'completed'] as const) work.report(stage, echo);
      void present(call, work, connection, onShown).then(onShown);
    });
  });
  if (method === 'turn/start') return { shown, result: { turn: work.turn } };
  if (method === 'turn/steer') return { shown, result: { turnId: work.turn.id } };
  return { shown, result: { queuedSubmission: { id: randomUUID(), input, clientUserMessageId } } };
}

/** As a command and not as a message, which would be read as Markdown and mix with what the model is saying. */
async function present(call: Call, work: SideWork, connection: Connection, onQuestion: () => void): Promise<void> {
  const { command, name, words } = call;
  const { threadId, signal } = work;
  const line = quoteCommand([name, ...words]);
  const item = commandItem(line, connection, line);
  const choose: User['choose'] = async (question, choices) => {
    const options = choices.map(({ label, hint = '' }) => ({ label: printable(label), description: printable(hint) }));
    const questions = [
      { id: name, header: name, question, isOther: false, isSecret: false, options: [...options, CANCEL] },
    ];
    const request = { threadId, turnId: work.turn.id, itemId: randomUUID(), questions, isBlocking: true };
    setImmediate(onQuestion);
    const { answers } = await connection.ask('item/tool/requestUserInput', request, signal);
    const [picked] = listOf(fieldsOf(fieldsOf(answers)[name]).answers);
    return choices[options.findIndex(({ label }) => label === picked)]?.value;
  };

  work.report('started', item);
  const startedAt = performance.now();
  const [exitCode, output] = await command(words, { signal, choose }).then(
    (text) => [0, text] as const,
    (error: unknown) => [1, signal.aborted ? 'Interrupted.' : adviceOf(error)] as const,
  );
  const durationMs = Math.round(performance.now() - startedAt);
  work.report('completed', finishedItem(item, exitCode, durationMs, printable(output)));
  work.end(durationMs);
}
