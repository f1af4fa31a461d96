import { isatty } from 'node:tty';
import { holderOf, inUse } from '../conversations/claims.ts';
import { requestOf } from '../session/session.ts';
import { withRemembered } from '../settings/remembered.ts';
import type { Invocation } from '../settings/table.ts';
import { usageFailure } from '../system/errors.ts';
import { runClient } from './client/client.ts';
import { type Located, locateConversation } from './conversations/resume.ts';

export function run(invocation: Invocation): Promise<number> {
  const { options, operands, rest } = invocation;
  if (operands[0]?.trim() === '' || (operands.length === 0 && rest.length === 0 && isatty(0))) {
    throw usageFailure('exec needs a prompt.', 'Give it in quotes, or give - and pipe it in.');
  }
  const sessionId = options['session-id'];
  const {
    id,
    request = requestOf(options),
    settings,
  }: Partial<Located> = sessionId === undefined ? {} : locateConversation(sessionId, invocation);
  const holder = id === undefined ? undefined : holderOf(id);
  if (holder) throw inUse(holder);
  return runClient(withRemembered(invocation, settings), {
    kind: 'exec',
    request,
    commandLine: ({ connection, forwarded }) => [
      ...['exec', ...connection, ...(id ? ['resume', id] : [])],
      ...(options.json ? ['--json'] : []),
      ...forwarded,
      ...(operands.length > 0 ? ['--', ...operands] : []),
    ],
  });
}
