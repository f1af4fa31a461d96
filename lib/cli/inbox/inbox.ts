import { createInterface } from 'node:readline';
import { withToolStore } from '../../../mcp/frame/tool-store.ts';
import { Inbox, type InboxItem, isAwaited } from '../../../mcp/packs/people/inbox.ts';
import { note } from '../../system/dialog.ts';
import { usageFailure } from '../../system/errors.ts';
import { wholeNumber } from '../../system/whole-number.ts';
import type { Command, Definition, Invocation } from '../command.ts';
import { printAsIs } from '../output.ts';
import { readPipedText } from '../piped-input.ts';
import { details, json, printItems } from './view.ts';

const SHOWN = 50;
/** Lines that follow each other this closely were pasted. */
const PASTE_MS = 100;

const LIST: Command = {
  usage: 'inbox list',
  describe: 'List what is open; on a terminal, also answer each question',
  options: ['json', 'all', 'limit'],
  run: list,
};

export const command: Definition = {
  ...LIST,
  subcommands: [
    LIST,
    {
      usage: 'inbox show ID',
      describe: 'Show a message or report in full',
      options: ['json'],
      mostOperands: 1,
      run: show,
    },
    {
      usage: 'inbox reply ID [TEXT]',
      describe: 'Answer it; - reads the text from stdin',
      readsRest: true,
      mostOperands: Infinity,
      run: reply,
    },
    {
      usage: 'inbox dismiss ID...|reports|all',
      describe: 'Close these without a reply',
      mostOperands: Infinity,
      completes: [['reports', 'all']],
      run: dismiss,
    },
  ],
};

function list({ options }: Invocation): Promise<void> {
  const limit = options.limit ?? SHOWN;
  return withInbox(async (inbox) => {
    const found = inbox.list(options.all ?? false, limit + 1);
    const items = found.slice(0, limit);
    if (options.json) printAsIs(json(items));
    else if (items.length > 0) printItems(items);
    else note('Nothing waits for you. Agents write here when they have `--tools people`.');
    if (found.length > limit) note('There are more. Raise --limit to see them.');
    if (options.json || options.all || !isInteractive()) return;
    for (const { id } of items.filter(({ kind }) => kind === 'message')) {
      const item = inbox.get(id);
      if (item.state === 'open' && !(await answerOnTerminal(inbox, item))) break;
    }
  });
}

function show({ options, operands: [id] }: Invocation): Promise<void> {
  return withInbox((inbox) => printAsIs((options.json ? json : details)(inbox.get(idOf(id)))));
}

function reply({ operands: [id, ...operands], rest }: Invocation): Promise<void> {
  return withInbox(async (inbox) => {
    const item = inbox.get(idOf(id));
    const typed = [...operands, ...rest].join(' ');
    if (!typed && isInteractive()) await answerOnTerminal(inbox, item);
    else if (typed) send(inbox, item, typed === '-' ? (await readPipedText()).trimEnd() : typed);
    else throw usageFailure('There is no reply to send.', 'Give it after the id, or give - to read it from stdin.');
  });
}

function dismiss({ operands }: Invocation): Promise<void> {
  const [first, ...others] = operands;
  const isGroup = others.length === 0 && (first === 'all' || first === 'reports');
  return withInbox((inbox) => note(`Dismissed ${inbox.dismiss(isGroup ? first : [first, ...others].map(idOf))}.`));
}

/** Shows an item and sends the reply that the user types. False if the user wants to leave. */
async function answerOnTerminal(inbox: Inbox, item: InboxItem): Promise<boolean> {
  printAsIs(`\n${details(item)}\n`);
  const answer = await readAnswer(`Reply to ${item.id} (Enter skips, Ctrl-C leaves): `);
  if (answer) send(inbox, item, answer);
  return answer !== undefined;
}

/** Pasted lines make one answer: they must not become the answers to the next questions. */
function readAnswer(prompt: string): Promise<string | undefined> {
  const reader = createInterface({ input: process.stdin, output: process.stdout, prompt });
  const lines: string[] = [];
  let timer: NodeJS.Timeout | undefined;
  reader.prompt();
  return new Promise((resolve) => {
    const finish = (): void => {
      // The last line of a paste waits for Enter.
      if (reader.line) return;
      resolve(lines.join('\n').trim());
      reader.close();
    };
    reader.on('line', (line) => {
      lines.push(line);
      clearTimeout(timer);
      timer = setTimeout(finish, PASTE_MS);
    });
    reader.on('close', () => resolve(undefined));
  });
}

function send(inbox: Inbox, { id }: InboxItem, text: string): void {
  const isHeard = isAwaited(inbox.get(id));
  inbox.reply(id, text);
  note(
    isHeard ? 'Sent to the agent that is waiting.' : 'Saved. No agent is waiting now; the next to ask for it gets it.',
  );
}

async function withInbox(work: (inbox: Inbox) => void | Promise<void>): Promise<void> {
  await withToolStore((store) => work(new Inbox(store)));
}

function idOf(word: string | undefined): number {
  if (word === undefined)
    throw usageFailure('Which message or report?', 'Give its id. `codex-devpod inbox` lists them.');
  return wholeNumber(word, 'An id');
}

function isInteractive(): boolean {
  return process.stdin.isTTY && process.stdout.isTTY;
}
