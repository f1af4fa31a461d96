import { Replay } from '../../lib/providers/fixture/replay.ts';
import { serveScripted } from '../../lib/providers/fixture/server.ts';
import { textOf } from '../../lib/providers/fixture/tool-calls.ts';
import type { ServedProvider } from '../../lib/providers/responses-server.ts';
import { markOf } from './ledger.ts';

/** Each turn's command appends its prompt's mark to a file, and the mark is the answer. So every execution leaves a trace. */
export function serveMarkingModel(effectsFile: string): Promise<ServedProvider> {
  const turns = new Map<unknown, Replay>();
  return serveScripted((request, { turn_id: turn }) => {
    // When the workspace changes, Codex says so in a tagged message after the prompt.
    const said = request.input.filter(({ role }) => role === 'user').map(({ content }) => textOf(content));
    const mark = markOf(said.findLast((text) => !text.startsWith('<')) ?? '');
    // Up to 1.5 s, so that kills find commands under way.
    const run = `echo ${mark} >>${effectsFile}; sleep ${Number.parseInt(mark.charAt(0), 16) / 10}; echo ${mark}`;
    const replay = turns.get(turn) ?? new Replay([{ run }, { say: '{{output}}' }]);
    turns.set(turn, replay);
    return replay.respond(request);
  });
}
