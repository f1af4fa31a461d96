import { COPY_NOTICE } from '../../conversations/tracker.ts';
import { messageOf } from '../../system/errors.ts';
import { type Fields, fieldsOf, objectsOf } from '../../system/fields.ts';
import type { Connection, Handler } from './connection.ts';
import { environmentsOf, hasNoEnvironment, pinEnvironment, pinFolders, pinSettings } from './pins.ts';

/** Codex's most. Its cursor skips conversations of the same second, so the fewer pages the better. */
const SEARCH_PAGE = 100;

export const startThread: Handler = async (params, connection, method) => {
  await pinSettings(params, connection.pins);
  pinEnvironment(params, connection.pins);
  const result = await connection.call(method, params);
  const { id } = fieldsOf(result.thread);
  connection.ownThreads.add(id);
  if (hasNoEnvironment(params)) connection.detachedThreads.add(id);
  return result;
};

export const resumeThread: Handler = async (params, connection, method) => {
  await connection.conversations.admit(String(params.threadId));
  const { holdingPendingWork } = await import('./pending-work.ts');
  try {
    return await holdingPendingWork(params.threadId, connection, () => reopen(params, connection, method));
  } catch (error) {
    // Codex ties a conversation to its provider for good. Only ours is swapped: a user's may be chosen for privacy.
    if (!/model provider .*[`\u201c]fixture[`\u201d]/.test(messageOf(error))) throw error;
    // `codex exec` has no fork of its own through a bridge.
    const copy = await reopen(params, connection, 'thread/fork');
    connection.notify('warning', { threadId: null, message: COPY_NOTICE });
    return copy;
  }
};

export const forkThread: Handler = (params, connection, method) => reopen(params, connection, method);

/** Codex reopens a thread with no environment, and goals, queues and reviews start turns that name none. */
async function reopen(params: Fields, connection: Connection, method: string): Promise<Fields> {
  const { pins } = connection;
  await pinSettings(params, pins);
  delete params.runtimeWorkspaceRoots;
  const result = await connection.call(method, params);
  const thread = fieldsOf(result.thread);
  connection.ownThreads.add(thread.id);
  // A sub-agent's settings are its parent's to change.
  if (params.experimentalPredictionMode || thread.canAcceptDirectInput === false) return result;
  await connection.call('thread/settings/update', { threadId: thread.id, environments: environmentsOf(pins) });
  return result;
}

export const startTurn: Handler = (params, connection, method) => {
  if (connection.detachedThreads.has(params.threadId)) pinFolders(params, connection.pins);
  else pinEnvironment(params, connection.pins);
  return connection.call(method, params);
};

/** What the user picks in /permissions also holds for the conversations that they open next. */
export const updateThread: Handler = async (params, connection, method) => {
  const result = await startTurn(params, connection, method);
  const { pins } = connection;
  const { permissions, approvalPolicy } = params;
  if (permissions)
    pins.permissions = { permissions, approvalPolicy: approvalPolicy ?? pins.permissions.approvalPolicy };
  return result;
};

export const updateTurn: Handler = (params, connection, method) => {
  if (objectsOf(params.environments).length > 0) params.environments = environmentsOf(connection.pins);
  return connection.call(method, params);
};

export const interruptTurn: Handler = async (params, connection, method) => {
  const commands = [...connection.shellCommands].filter(({ threadId }) => threadId === params.threadId);
  for (const command of commands) command.stop();
  const isOursAlone = commands.length > 0 && !connection.activeTurns.has(params.threadId);
  return isOursAlone ? {} : connection.call(method, params);
};

export const listThreads: Handler = (params, connection, method) =>
  connection.call(method, { ...params, cwd: connection.pins.anchor });

/** Codex searches every project's conversations. A streamed search gets its results at once, with no early ones. */
export const searchThreads: Handler = async (params, connection) => {
  for (let { cursor } = params; ;) {
    const page = await connection.call('thread/search', { ...params, cursor, limit: SEARCH_PAGE });
    const data = objectsOf(page.data).filter(({ thread }) => fieldsOf(thread).cwd === connection.pins.anchor);
    // In ascending order, Codex can give the same page for ever.
    cursor = page.nextCursor === cursor ? null : page.nextCursor;
    if (data.length > 0 || !cursor) return { ...page, data, nextCursor: cursor };
  }
};
