import { randomUUID } from 'node:crypto';
import { hasCode, messageOf } from '../system/errors.ts';
import { isOverflow, withContext } from './context.ts';
import type { ModelInput } from './items.ts';
import { makeMemory, type Memory } from './memory.ts';
import type { RemoryModel } from './model.ts';
import { finishedSubAgents, keyOf } from './store.ts';

/** The service's limit for one compaction. Further sub-agents wait for the next. */
const MOST_BRANCHES = 16;

export interface Branch extends Memory {
  key: string;
}

/** Saves a sub-agent's whole conversation. The service is not involved unless the parent compacts. */
export function keepFinishedSubAgent(parent: string, child: string, conversation: ModelInput): void {
  const family = `${keyOf(parent)}-${keyOf(child)}`;
  const earlier = finishedSubAgents.keys().filter((key) => key.startsWith(family));
  finishedSubAgents.set(`${family}-${randomUUID()}`, conversation);
  for (const key of earlier) finishedSubAgents.delete(key);
  finishedSubAgents.trim();
}

/** Makes a memory of each finished sub-agent of `parent`. The caller must release each one that it is given. */
export async function* subAgentMemories(
  model: RemoryModel,
  parent: string,
  signal: AbortSignal,
): AsyncGenerator<Branch> {
  const family = keyOf(parent);
  const keys = finishedSubAgents.keys().filter((key) => key.startsWith(family));
  for (const key of keys.slice(0, MOST_BRANCHES)) {
    const conversation = finishedSubAgents.get(key);
    if (!conversation) continue;
    try {
      const memory = await withContext(model, conversation, signal, (context) => makeMemory(model, context, signal));
      yield { key, ...memory };
    } catch (error) {
      // This sub-agent would fail the same way each time, and the parent could never compact.
      if (!isOverflow(error) && !hasCode(error, 'remory-summary')) throw error;
      finishedSubAgents.delete(key);
      model.warn(`Of one sub-agent, only the answer is remembered. ${messageOf(error)}`);
    }
  }
}
