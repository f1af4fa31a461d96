import type { LocatedConversation } from '../session/resume.ts';
import type { SessionSpec } from '../session/spec.ts';
import { SESSION_SETTINGS, without } from '../settings/uses.ts';
import { usageFailure } from '../system/errors.ts';
import { runClient } from './client/client.ts';
import { type Definition, type Invocation, specOf } from './command.ts';

export const command: Definition = {
  settings: without(SESSION_SETTINGS, 'training-gpus', 'train-python'),
  options: ['json', 'session-id', 'detach'],
  mostOperands: 1,
  takesCodexOptions: true,
  run,
};

async function run(invocation: Invocation): Promise<number> {
  const { options, operands, rest } = invocation;
  if (operands[0]?.trim() === '' || (operands.length === 0 && rest.length === 0 && process.stdin.isTTY)) {
    throw usageFailure('exec needs a prompt.', 'Give it in quotes, or give - and pipe it in.');
  }
  const wanted = options['session-id'];
  const { id, spec } =
    wanted === undefined ? { spec: specOf(invocation) } : await unusedConversation(wanted, specOf(invocation));
  const command = [...(id ? ['resume', id] : []), ...(options.json ? ['--json'] : [])];
  const turn = { ...spec, command, prompt: operands };
  if (options.detach) return (await import('./client/detach.ts')).runDetached(turn, invocation, options.json);
  return runClient({ ...turn, kind: 'exec' }, invocation);
}

async function unusedConversation(wanted: string, spec: SessionSpec): Promise<LocatedConversation> {
  const located = (await import('../session/resume.ts')).locateConversation(wanted, spec);
  const { holderOf, inUse } = await import('../conversations/claims.ts');
  const holder = holderOf(located.id);
  if (holder) throw inUse(holder);
  return located;
}
