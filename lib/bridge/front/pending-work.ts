import { type Fields, fieldsOf, listOf, objectsOf } from '../../system/fields.ts';
import type { Connection } from './connection.ts';

/**
 * On resuming, Codex at once goes on with an active goal or a queued message, before the thread can be given its
 * environment. So both are set aside while `resume` runs.
 */
export async function holdingPendingWork(
  threadId: unknown,
  connection: Connection,
  resume: () => Promise<Fields>,
): Promise<Fields> {
  const ask = (method: string, params?: Fields): Promise<Fields> => connection.call(method, { threadId, ...params });
  // Either feature may be turned off.
  const [loaded, { goal }, queued] = await Promise.all([
    connection.call('thread/loaded/list'),
    ask('thread/goal/get').catch((): Fields => ({})),
    readQueue(ask).catch(() => []),
  ]);
  if (listOf(loaded.data).includes(threadId)) return resume();

  const restores: [string, Fields][] = [];
  try {
    for (const { id, input, clientUserMessageId } of queued) {
      const { deleted } = await ask('thread/queue/delete', { queuedSubmissionId: id });
      if (deleted) restores.push(['thread/queue/add', { input, clientUserMessageId }]);
    }
    if (fieldsOf(goal).status === 'active') {
      await ask('thread/goal/set', { status: 'paused' });
      restores.push(['thread/goal/set', { status: 'active' }]);
    }
    return await resume();
  } finally {
    for (const [method, params] of restores) await ask(method, params);
  }
}

async function readQueue(
  ask: (method: string, params: Fields) => Promise<Fields>,
  cursor?: unknown,
): Promise<Fields[]> {
  const { data, nextCursor } = await ask('thread/queue/list', { cursor });
  return [...objectsOf(data), ...(nextCursor ? await readQueue(ask, nextCursor) : [])];
}
