import { assistantMessage, Replay } from '../../../lib/providers/fixture/replay.ts';
import { serveScripted } from '../../../lib/providers/fixture/server.ts';
import { textOf } from '../../../lib/providers/fixture/tool-calls.ts';
import type { ServedProvider } from '../../../lib/providers/responses-server.ts';
import { answerIn, type Command, type Ledger } from './ledger.ts';

const MOST_TRIES = 4;

interface Attempt {
  command: Command;
  replay: Replay;
  number: number;
}

/** Does the job that the last prompt named. As an agent would, it runs a new command when it is told that one was lost. */
export function serveWorkingModel({ commands }: Ledger, scriptOf: (id: string) => string): Promise<ServedProvider> {
  const turns = new Map<unknown, Attempt>();
  const begin = (turn: unknown, job: string, number: number): Attempt => {
    const command = { id: `${job}.${commands.length}`, job, from: Date.now() };
    const replay = new Replay([{ run: scriptOf(command.id), status: 'any' }, { say: '{{output}}' }]);
    commands.push(command);
    turns.set(turn, { command, replay, number });
    return { command, replay, number };
  };
  return serveScripted((request, { turn_id: turn }) => {
    const said = request.input.filter(({ role }) => role === 'user').map(({ content }) => textOf(content));
    const job = [...said.join('\n').matchAll(/Do the job ([\w-]+)\./g)].at(-1)?.[1];
    if (!job) throw new Error('The conversation has lost its prompt.');
    const { command, replay, number } = turns.get(turn) ?? begin(turn, job, 1);
    const items = replay.respond(request);
    const message = items.find(({ type }) => type === 'message');
    if (!message) return items;
    Object.assign(command, { to: Date.now(), output: textOf(message.content) });
    if (answerIn(command.output ?? '', job) === command.id) return [assistantMessage(`done ${command.id};`)];
    if (number === MOST_TRIES) throw new Error(`${MOST_TRIES} commands in a row were lost.`);
    return begin(turn, job, number + 1).replay.respond(request);
  });
}

export function promptFor(job: string): string {
  return `Do the job ${job}.`;
}
