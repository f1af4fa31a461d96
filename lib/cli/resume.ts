import { Catalog } from '../bridge/conversations/catalog.ts';
import { Failure, usageFailure } from '../system/errors.ts';
import { recall } from '../workspace/memory.ts';
import type { WorkspaceRequest } from '../workspace/workspace.ts';
import type { Invocation } from './options.ts';
import { requestOf } from './session.ts';
import { runTui } from './tui.ts';

const WHOLE_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export function run(invocation: Invocation): Promise<number> {
  const [wanted, ...prompt] = invocation.operands;
  const { last } = invocation.options;
  if (wanted === undefined) {
    return runTui(invocation, requestOf(invocation.options), [
      'resume',
      '--include-non-interactive',
      ...(last ? ['--last'] : []),
    ]);
  }
  if (last) throw usageFailure('Give an id or --last, not both.');
  const { id, request } = locateConversation(wanted, invocation);
  return runTui(invocation, request, ['resume', id, ...prompt]);
}

/** A conversation goes on where it was, unless the user typed another workspace. */
export function locateConversation(
  wanted: string,
  { options, typed }: Invocation,
): { id: string; request: WorkspaceRequest } {
  const conversation = new Catalog().find(wanted);
  if (!conversation && !WHOLE_ID.test(wanted)) {
    throw new Failure('no-conversation', `No conversation has the id or name "${wanted}".`, {
      fix: 'Run `codex-devpod resume` to pick one. One that began in plain Codex needs its whole id.',
    });
  }
  const id = conversation?.id ?? wanted;
  const stored = conversation && recall(conversation.workspace).request;
  if (!stored || typed.workspace !== undefined) return { id, request: requestOf(options) };
  return { id, request: requestOf({ ...stored, ...typed }) };
}
