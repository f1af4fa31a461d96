import { randomUUID } from 'node:crypto';
import { hasCode, messageOf } from '../system/errors.ts';
import type { Actor } from './actor.ts';
import { isOverflow, withContext } from './context.ts';
import type { Conversation } from './items.ts';
import { makeMemory, type Memory } from './memory.ts';
import { children, keyOf } from './store.ts';

/** The service's limit for one compaction. The rest wait for the next. */
const MOST_BRANCHES = 16;

export interface Branch extends Memory {
  key: string;
}

/** Keeps a sub-agent's whole conversation. It costs the service nothing unless the parent compacts. */
export function keepFinishedChild(parent: string, child: string, conversation: Conversation): void {
  const family = `${keyOf(parent)}-${keyOf(child)}`;
  const earlier = children.keys().filter((key) => key.startsWith(family));
  children.set(`${family}-${randomUUID()}`, conversation);
  for (const key of earlier) children.delete(key);
  children.trim();
}

/** Makes a memory of each finished sub-agent of `parent`. They are given one by one, for the caller to release. */
export async function* branchesOf(actor: Actor, parent: string, signal: AbortSignal): AsyncGenerator<Branch> {
  const family = keyOf(parent);
  const keys = children.keys().filter((key) => key.startsWith(family));
  for (const key of keys.slice(0, MOST_BRANCHES)) {
    const conversation = children.get(key);
    if (!conversation) continue;
    try {
      yield {
        key,
        ...(await withContext(actor, conversation, signal, (context) => makeMemory(actor, context, signal))),
      };
    } catch (error) {
      // It would fail the same way each time, and the parent could never compact.
      if (!isOverflow(error) && !hasCode(error, 'remory-summary')) throw error;
      children.delete(key);
      actor.warn(`Of one sub-agent, only the answer is remembered. ${messageOf(error)}`);
    }
  }
}
