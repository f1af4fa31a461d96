import type { Call, QueuedSubmission } from '../../codex/protocol.ts';

/**
 * On resuming, Codex at once goes on with an active goal or a queued message, before the conversation can be given its
 * environment. So both are set aside while `resume` runs.
 */
export async function holdingPendingWork<Result>(
  threadId: string,
  call: Call,
  resume: () => Promise<Result>,
): Promise<Result> {
  // Either feature may be turned off.
  const [loaded, { goal }, queued] = await Promise.all([
    call('thread/loaded/list', {}),
    call('thread/goal/get', { threadId }).catch(() => ({ goal: null })),
    readQueue(threadId, call).catch(() => []),
  ]);
  if (loaded.data.includes(threadId)) return resume();

  const restores: (() => Promise<unknown>)[] = [];
  try {
    for (const { id, input, clientUserMessageId } of queued) {
      const { deleted } = await call('thread/queue/delete', { threadId, queuedSubmissionId: id });
      if (deleted) restores.push(() => call('thread/queue/add', { threadId, input, clientUserMessageId }));
    }
    if (goal?.status === 'active') {
      await call('thread/goal/set', { threadId, status: 'paused' });
      restores.push(() => call('thread/goal/set', { threadId, status: 'active' }));
    }
    return await resume();
  } finally {
    for (const restore of restores) await restore();
  }
}

async function readQueue(threadId: string, call: Call, cursor?: string): Promise<QueuedSubmission[]> {
  const { data, nextCursor } = await call('thread/queue/list', { threadId, cursor });
  return [...data, ...(nextCursor ? await readQueue(threadId, call, nextCursor) : [])];
}
