import { Failure } from '../system/errors.ts';
import type { Actor } from './actor.ts';
import { deleteMemory } from './service.ts';
import { children, type Descriptor, descriptors, keyOf, threads } from './store.ts';

/** The one before the latest stays, for going back past a compaction and for a fork that has not spoken yet. */
const KEPT_MEMORIES = 2;

/** Notes a thread's request. A new `handle` in it is the proof that Codex has taken that compaction. */
export function enterThread(actor: Actor, id: string, handle: string | undefined): void {
  const known = threads.get(keyOf(id));
  if (known && known.identity !== actor.identity) throw otherActor(actor);
  const handles = known?.handles ?? [];
  const isNew = handle !== undefined && !handles.includes(handle);
  if (known && !isNew) return;
  if (isNew) {
    adopt(id, handle);
    handles.push(handle);
  }
  threads.set(keyOf(id), { identity: actor.identity, handles: handles.slice(-KEPT_MEMORIES) });
  threads.trim();
  for (const superseded of handles.slice(0, -KEPT_MEMORIES)) {
    const descriptor = descriptors.get(keyOf(superseded));
    if (descriptor?.thread === id && !descriptor.isShared) void release(actor, descriptor);
  }
}

/** If the service cannot be told now, the descriptor stays, and it is tried again when that has to make room. */
export async function release(actor: Actor, { handle, url }: Pick<Descriptor, 'handle' | 'url'>): Promise<void> {
  if (url !== actor.service.url) return;
  await deleteMemory(actor.service, handle, actor.closed)
    .then(() => descriptors.delete(keyOf(handle)))
    .catch(() => undefined);
}

function adopt(id: string, handle: string): void {
  const descriptor = descriptors.get(keyOf(handle));
  if (!descriptor) return;
  if (descriptor.thread !== id) descriptors.set(keyOf(handle), { ...descriptor, isShared: true });
  else for (const key of descriptor.folded) children.delete(key);
}

function otherActor({ service }: Actor): Failure {
  const message = `This conversation began with another actor or memory checkpoint than ${service.url} now serves.`;
  return new Failure('remory-identity', message, {
    fix: 'Serve that one again, start a new conversation, or use /fork to go on without its memory.',
  });
}
