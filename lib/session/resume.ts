import { Catalog } from '../conversations/catalog.ts';
import type { Conversation } from '../conversations/index-file.ts';
import { withRemembered } from '../settings/resolve.ts';
import { Failure } from '../system/errors.ts';
import { recall } from '../workspace/memory.ts';
import { requestOf, type SessionSpec } from './spec.ts';
import { refuseClosedWorktree } from './worktrees.ts';

const WHOLE_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** A conversation, and the session in which it goes on. */
export interface LocatedConversation {
  id: string;
  provider?: string;
  spec: SessionSpec;
}

/** A conversation goes on in the workspace where it was, unless the user typed another. */
export function locateConversation(wanted: string, spec: SessionSpec): LocatedConversation {
  const conversation = new Catalog().find(wanted);
  if (conversation && spec.typed?.workspace === undefined) return inOwnWorkspace(conversation, spec);
  if (conversation) return { ...conversation, spec: withRemembered(spec, conversation.settings) };
  if (WHOLE_ID.test(wanted.trim())) return { id: wanted.trim().toLowerCase(), spec };
  throw new Failure('no-conversation', `No conversation has the id or name "${wanted}".`, {
    fix: 'Run `codex-devpod sessions` for the ids. One that is archived, or began in plain Codex, needs its whole id.',
  });
}

export function inOwnWorkspace(
  { id, workspace, provider, settings }: Conversation,
  spec: SessionSpec,
): LocatedConversation {
  const stored = recall(workspace).request;
  if (stored?.copy) return { id, provider, spec: { ...withRemembered(spec, settings), request: stored } };
  refuseClosedWorktree(id, stored?.workspace);
  // The stored request is that of the workspace's latest run, and its `--git shared` was for that run alone.
  const git = stored?.git === 'shared' ? spec.settings.git : stored?.git;
  const request = stored && requestOf({ ...stored, git, ...spec.typed });
  return { id, provider, spec: { ...withRemembered(spec, settings), request } };
}
