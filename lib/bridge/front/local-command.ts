import { randomUUID } from 'node:crypto';
import type { TurnStartParams } from '../../codex/protocol.ts';
import { adviceOf } from '../../system/errors.ts';
import { type Fields, fieldsOf, listOf, objectsOf } from '../../system/fields.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { printable } from '../../system/printable.ts';
import { quoteCommand } from '../../system/quote.ts';
import type { Choice } from '../../system/user.ts';
import type { FrontContext } from './handler.ts';
import { type SideWork, sideWork } from './side-work.ts';

const SUBMISSIONS = ['turn/start', 'turn/steer', 'thread/queue/add'];
const LONGEST_HOLD_MS = 2000;
const CANCEL = { label: 'Cancel', description: 'Change nothing' };

/** Answers `\NAME WORDS` on the host. The text that it gives is for the user alone. */
export type LocalCommand = (words: string[], user: TuiUser) => Promise<string>;

interface TuiUser {
  signal: AbortSignal;
  /** Undefined if the user declines. The labels must differ. */
  choose: (question: string, choices: Choice<string>[]) => Promise<string | undefined>;
}

interface LocalCall {
  command: LocalCommand;
  name: string;
  words: string[];
}

/** The command that a request holds, if its whole input is one. What a model sends through the TUI comes wrapped. */
export function localCallIn(
  method: string,
  params: Fields,
  commands: Map<string, LocalCommand>,
): LocalCall | undefined {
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
 * while the model's text streams, so that text should be held back until `shown`.
 */
export function startLocalCall(
  call: LocalCall,
  method: string,
  params: Fields,
  context: FrontContext,
): { result: Fields; shown: Promise<void> } {
  const { threadId, input, clientUserMessageId = null } = params as TurnStartParams;
  const line = quoteCommand([call.name, ...call.words]);
  const work = sideWork(threadId, line, line, context);
  const shown = new Promise<void>((onShown) => {
    setTimeout(onShown, LONGEST_HOLD_MS);
    setImmediate(() => {
      work.begin();
      if (method === 'thread/queue/add') work.conversation.notify('thread/queue/changed', {});
      // The TUI shows a message as waiting until it comes back. The client's input may be nested too deeply to send.
      const echo = { type: 'userMessage', id: randomUUID(), clientId: clientUserMessageId, content: input } as const;
      const stages = method === 'turn/start' ? [] : (['started', 'completed'] as const);
      for (const stage of stages) ifPossible(() => work.report(stage, echo));
      void present(call, work, onShown).then(onShown);
    });
  });
  if (method === 'turn/start') return { shown, result: { turn: work.turn } };
  if (method === 'turn/steer') return { shown, result: { turnId: work.turn.id } };
  return { shown, result: { queuedSubmission: { id: randomUUID(), input, clientUserMessageId } } };
}

/** Shows the answer as a command's output. A message would be read as Markdown, and mix with the model's text. */
async function present({ command, name, words }: LocalCall, work: SideWork, onQuestion: () => void): Promise<void> {
  const { conversation, turn, signal } = work;
  const choose: TuiUser['choose'] = async (question, choices) => {
    const options = choices.map(({ label, hint = '' }) => ({ label: printable(label), description: printable(hint) }));
    const questions = [
      { id: name, header: name, question, isOther: false, isSecret: false, options: [...options, CANCEL] },
    ];
    const request = { threadId: conversation.id, turnId: turn.id, itemId: randomUUID(), questions, isBlocking: true };
    setImmediate(onQuestion);
    const { answers } = await conversation.questions.ask('item/tool/requestUserInput', request, signal);
    const [picked] = listOf(fieldsOf(fieldsOf(answers)[name]).answers);
    return choices[options.findIndex(({ label }) => label === picked)]?.value;
  };

  work.report('started', work.item);
  const startedAt = performance.now();
  const [exitCode, output] = await command(words, { signal, choose }).then(
    (text) => [0, text] as const,
    (error: unknown) => [1, signal.aborted ? 'Interrupted.' : adviceOf(error)] as const,
  );
  work.end(exitCode, Math.round(performance.now() - startedAt), printable(output));
}
