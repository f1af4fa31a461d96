import { Catalog } from '../../conversations/catalog.ts';
import { holderOf } from '../../conversations/claims.ts';
import type { Conversation } from '../../conversations/index-file.ts';
import { COPY_NOTICE } from '../../conversations/tracker.ts';
import { selectWorkspace } from '../../runtimes/select.ts';
import { requestOf } from '../../session/session.ts';
import { withRemembered } from '../../settings/remembered.ts';
import type { Invocation, Settings } from '../../settings/table.ts';
import { note, warn } from '../../system/dialog.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { recall } from '../../workspace/memory.ts';
import type { WorkspaceRequest } from '../../workspace/workspace.ts';
import { runTui } from '../tui.ts';
import { refuseClosedWorktree } from '../worktree/select.ts';

const WHOLE_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export interface Located {
  id: string;
  request: WorkspaceRequest;
  provider?: string;
  settings?: Settings;
}

export async function run(invocation: Invocation): Promise<number> {
  const [wanted, ...prompt] = invocation.operands;
  if (wanted !== undefined && invocation.options.last) {
    throw usageFailure('Give an id or --last, not both.', 'A prompt for the latest conversation goes after --.');
  }
  const { id, request, provider, settings } =
    wanted === undefined ? await choose(invocation) : locateConversation(wanted, invocation);
  const holder = holderOf(id);
  if (!holder) {
    const needsCopy = provider !== undefined && (provider === 'fixture') !== (invocation.options.fixture !== undefined);
    if (needsCopy) note(COPY_NOTICE);
    return runTui(withRemembered(invocation, settings), request, [needsCopy ? 'fork' : 'resume', id, ...prompt]);
  }
  if (prompt.length + invocation.rest.length > 0) {
    warn(`Not passed on: ${[...prompt, ...invocation.rest].join(' ')}`);
  }
  return (await import('./tmux.ts')).switchTo(holder);
}

/** A conversation goes on where it was, unless the user typed another workspace. */
export function locateConversation(wanted: string, { options, typed }: Invocation): Located {
  const conversation = new Catalog().find(wanted);
  if (!conversation && !WHOLE_ID.test(wanted.trim())) {
    throw new Failure('no-conversation', `No conversation has the id or name "${wanted}".`, {
      fix: 'Run `codex-devpod sessions` for the ids. One that is archived, or began in plain Codex, needs its whole id.',
    });
  }
  if (conversation && typed.workspace === undefined) return inOwnWorkspace(conversation, options, typed);
  return {
    id: conversation?.id ?? wanted.trim().toLowerCase(),
    request: requestOf(options),
    provider: conversation?.provider,
    settings: conversation?.settings,
  };
}

async function choose(invocation: Invocation): Promise<Located> {
  const { options } = invocation;
  const { workspace, config, ...typed } = invocation.typed;
  const { noConversations, pickConversation } = await import('./picker.ts');
  if (!options.last) return inOwnWorkspace(await pickConversation(invocation), options, typed);
  const { key, name } = await selectWorkspace(requestOf(options));
  const [latest] = new Catalog().list((conversation) => conversation.workspace === key);
  if (!latest) throw noConversations(name);
  return inOwnWorkspace(latest, options, typed);
}

function inOwnWorkspace(
  { id, workspace, provider, settings }: Conversation,
  options: Settings,
  typed: Settings,
): Located {
  const stored = recall(workspace).request;
  refuseClosedWorktree(id, stored?.workspace);
  // The stored request is that of the workspace's latest run, and its `--git shared` was for that run alone.
  const git = stored?.git === 'shared' ? options.git : stored?.git;
  return { id, provider, settings, request: requestOf(stored ? { ...stored, git, ...typed } : options) };
}
