import { isatty } from 'node:tty';
import { holderOf, inUse } from '../conversations/claims.ts';
import { locateConversation } from '../session/resume.ts';
import { SESSION_SETTINGS, without } from '../settings/uses.ts';
import { usageFailure } from '../system/errors.ts';
import { runClient } from './client/client.ts';
import { type Definition, type Invocation, specOf } from './command.ts';

export const command: Definition = {
  settings: without(SESSION_SETTINGS, 'training-gpus', 'train-python'),
  options: ['json', 'session-id', 'detach'],
  mostOperands: 1,
  run,
};

async function run(invocation: Invocation): Promise<number> {
  const { options, operands, rest } = invocation;
  if (operands[0]?.trim() === '' || (operands.length === 0 && rest.length === 0 && isatty(0))) {
    throw usageFailure('exec needs a prompt.', 'Give it in quotes, or give - and pipe it in.');
  }
  const wanted = options['session-id'];
  const { id, spec } =
    wanted === undefined ? { spec: specOf(invocation) } : locateConversation(wanted, specOf(invocation));
  const holder = id && holderOf(id);
  if (holder) throw inUse(holder);
  const command = [...(id ? ['resume', id] : []), ...(options.json ? ['--json'] : [])];
  const turn = { ...spec, command, prompt: operands };
  if (options.detach) return (await import('./client/detach.ts')).runDetached(turn, invocation, options.json);
  return runClient({ ...turn, kind: 'exec' }, invocation);
}
