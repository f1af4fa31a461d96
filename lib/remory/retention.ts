import { Failure } from '../system/errors.ts';
import type { RemoryModel } from './model.ts';
import { deleteMemory } from './service.ts';
import { conversationRecords, finishedSubAgents, keyOf, memoryRecords } from './store.ts';

/** The previous memory is kept too: the user may go back past a compaction, and a new fork may still need it. */
const KEPT_MEMORIES = 2;

/** Records a conversation's request. A new `handle` in it proves that Codex has accepted that compaction. */
export function recordRequest(model: RemoryModel, id: string, handle: string | undefined): void {
  const known = conversationRecords.get(keyOf(id));
  if (known && known.identity !== model.identity) throw otherModel(model);
  const handles = known?.handles ?? [];
  const isNew = handle !== undefined && !handles.includes(handle);
  if (known && !isNew) return;
  if (isNew) {
    adopt(id, handle);
    handles.push(handle);
  }
  conversationRecords.set(keyOf(id), { identity: model.identity, handles: handles.slice(-KEPT_MEMORIES) });
  conversationRecords.trim();
  for (const superseded of handles.slice(0, -KEPT_MEMORIES)) {
    const record = memoryRecords.get(keyOf(superseded));
    if (record?.thread === id && !record.isShared) void releaseMemory(model, superseded, record.url);
  }
}

/** Deletes a memory. If the service cannot be reached, the record stays, and is tried again when it is trimmed. */
export async function releaseMemory(model: RemoryModel, handle: string, url = model.service.url): Promise<void> {
  if (url !== model.service.url) return;
  await deleteMemory(model.service, handle, model.closed)
    .then(() => memoryRecords.delete(keyOf(handle)))
    .catch(() => undefined);
}

function adopt(id: string, handle: string): void {
  const record = memoryRecords.get(keyOf(handle));
  if (!record) return;
  if (record.thread !== id) memoryRecords.set(keyOf(handle), { ...record, isShared: true });
  else for (const key of record.folded) finishedSubAgents.delete(key);
}

function otherModel({ service }: RemoryModel): Failure {
  const message = `This conversation began with another actor or memory checkpoint than ${service.url} now serves.`;
  return new Failure('remory-identity', message, {
    fix: 'Serve that one again, start a new conversation, or use /fork to go on without its memory.',
  });
}
