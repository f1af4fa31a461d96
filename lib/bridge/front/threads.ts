import type { ResultOf } from '../../codex/protocol.ts';
import { COPY_NOTICE } from '../../conversations/tracker.ts';
import { messageOf } from '../../system/errors.ts';
import { fieldsOf, objectsOf } from '../../system/fields.ts';
import { retryWhile } from '../../system/poll.ts';
import { changedPermissions } from '../permissions.ts';
import type { ConversationState } from './conversation-state.ts';
import type { FrontClient, Handler } from './handler.ts';
import { environmentsOf, hasNoEnvironment, pinEnvironment, pinFolders, pinSettings } from './pins.ts';

/** Codex's largest page. Its cursor skips conversations of the same second, so the fewer pages the better. */
const SEARCH_PAGE = 100;
/** How Codex refuses to resume a conversation from or to a fixture. It has no code of its own for these. */
const FIXTURE_REFUSALS = [
  /^This chat uses model provider \u201cfixture\u201d, /,
  /Cannot change this thread's model provider from (`fixture` to `.+`|`.+` to `fixture`) on resume/,
];
/** How Codex refuses a conversation that it is unloading, which begins a moment after the last client has left. */
const UNLOADING = /\bis closing; retry\b/;
const UNLOADING_LIMIT_MS = 15_000;

export const startThread: Handler<'thread/start'> = async (params, client, method) => {
  await pinSettings(params, client.context.pins, client.permissionsFor(params));
  pinEnvironment(params, client.context.pins);
  const result = await client.call(method, params);
  follow(result, client).isDetached = hasNoEnvironment(params);
  return result;
};

export const resumeThread: Handler<'thread/resume'> = async (params, client, method) => {
  const { holdingPendingWork } = await import('./pending-work.ts');
  const attempt = async (): Promise<ResultOf<'thread/resume'>> => {
    await client.context.tracker.reserve(params.threadId, client.attendant);
    return holdingPendingWork(params.threadId, client.call, () => reopenThread(params, client, method));
  };
  const resume = (): ReturnType<typeof attempt> =>
    retryWhile(UNLOADING, attempt, { limitMs: UNLOADING_LIMIT_MS, everyMs: 20, signal: client.closed });
  const isLoaded = client.context.conversations.has(params.threadId);
  try {
    // An unloading that begins during a resume fails it with some other error. A second resume waits for that to end.
    return await (isLoaded ? resume().catch(resume) : resume());
  } catch (error) {
    // Only a copy can change its provider. We make one for a fixture alone: another provider may be chosen for privacy.
    if (!FIXTURE_REFUSALS.some((refusal) => refusal.test(messageOf(error)))) throw error;
    // `codex exec` has no fork of its own through a bridge.
    const copy = await reopenThread(params, client, 'thread/fork');
    client.send({ method: 'warning', params: { threadId: null, message: COPY_NOTICE } });
    return copy as ResultOf<'thread/resume'>;
  }
};

/** Also gives the conversation its environment: Codex reopens it with none, and goals, queues and reviews name none. */
export async function reopenThread<Method extends 'thread/resume' | 'thread/fork'>(
  ...[params, client, method]: Parameters<Handler<Method>>
): Promise<ResultOf<Method>> {
  const { pins, conversations } = client.context;
  await pinSettings(params, pins, client.permissionsFor(params));
  delete params.runtimeWorkspaceRoots;
  // Codex prefers a transcript's path to the id, and only the id is known to be this workspace's.
  delete params.path;
  const result = await client.call(method, params);
  const { id: threadId, parentThreadId, canAcceptDirectInput } = result.thread;
  follow(result, client).parent ??= conversations.get(parentThreadId);
  // A sub-agent's settings are its parent's to change.
  if (fieldsOf(params).experimentalPredictionMode || canAcceptDirectInput === false) return result;
  await client.call('thread/settings/update', { threadId, environments: environmentsOf(pins) });
  return result;
}

/** The permissions come from Codex's answer, since a conversation that was loaded already may keep its own. */
function follow(opened: ResultOf<'thread/start'>, client: FrontClient): ConversationState {
  const { thread, sandbox: sandboxPolicy, activePermissionProfile, approvalPolicy } = opened;
  const conversation = client.context.conversations.add(thread.id);
  const permissions = activePermissionProfile?.id;
  conversation.permissions = changedPermissions({}, { permissions, sandboxPolicy, approvalPolicy });
  if (client.closed.aborted) return conversation;
  conversation.followers.add(client);
  conversation.attendants.add(client.attendant);
  conversation.isAbandoned = false;
  return conversation;
}

export const unsubscribeThread: Handler<'thread/unsubscribe'> = async (params, client, method) => {
  const result = await client.call(method, params);
  client.context.conversations.get(params.threadId)?.unfollow(client);
  return result;
};

/** The settings that come with a turn also stay with its conversation. */
export const applySettings: Handler<'turn/start' | 'thread/settings/update'> = async (params, client, method) => {
  const { pins, conversations } = client.context;
  const conversation = conversations.get(params.threadId);
  if (conversation?.isDetached) pinFolders(params, pins);
  else pinEnvironment(params, pins);
  const result = await client.call(method, params);
  if (conversation?.permissions) conversation.permissions = changedPermissions(conversation.permissions, params);
  // The user's pick in /permissions holds for what that client opens next. The TUI does not repeat it in a /fork.
  if (method === 'thread/settings/update' && params.permissions)
    client.defaults.permissions = changedPermissions(client.defaults.permissions, params);
  return result;
};

export const updateTurn: Handler<'turn/settings/update'> = (params, client, method) => {
  if (objectsOf(params.environments).length > 0) params.environments = environmentsOf(client.context.pins);
  return client.call(method, params);
};

export const interruptTurn: Handler<'turn/interrupt'> = async (params, client, method) => {
  const { commands, turnId } = client.context.conversations.get(params.threadId) ?? {};
  const isOursAlone = commands?.size && turnId === undefined;
  for (const command of commands ?? []) command.stop();
  return isOursAlone ? {} : client.call(method, params);
};

export const listThreads: Handler<'thread/list'> = (params, client, method) =>
  client.call(method, { ...params, cwd: client.context.pins.anchor });

/** Codex searches every project's conversations. A streamed search gets its results at once, with no early ones. */
export const searchThreads: Handler<'thread/search' | 'thread/search/stream'> = async (params, client) => {
  for (let { cursor = null } = params; ;) {
    const page = await client.call('thread/search', { ...params, cursor, limit: SEARCH_PAGE });
    const data = page.data.filter(({ thread }) => thread.cwd === client.context.pins.anchor);
    // In ascending order, Codex can give the same page for ever.
    cursor = page.nextCursor === cursor ? null : page.nextCursor;
    if (data.length > 0 || !cursor) return { ...page, data, nextCursor: cursor };
  }
};
