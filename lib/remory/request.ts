import type { IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { Failure } from '../system/errors.ts';
import { fieldsOf, objectsOf } from '../system/fields.ts';
import type { Conversation } from './items.ts';

export interface ModelRequest {
  thread: string;
  /** The thread that spawned it, if it is a sub-agent. */
  parent?: string;
  conversation: Conversation;
  isCompaction: boolean;
  /** The JSON schema that the final answer must fit. */
  answerSchema?: unknown;
}

export async function readRequest(incoming: IncomingMessage): Promise<ModelRequest> {
  const { instructions, tools, input, text } = fieldsOf(await json(incoming));
  const turn = fieldsOf(JSON.parse(String(incoming.headers['x-codex-turn-metadata'] ?? '{}')));
  const thread = incoming.headers['thread-id'] ?? turn.thread_id;
  if (typeof thread !== 'string' || !Array.isArray(input)) {
    throw new Failure('remory-request', "Codex's request names no thread, or has no list of input.", {
      fix: 'Run `codex-devpod update`.',
    });
  }
  const items = objectsOf(input);
  const isCompaction = items.at(-1)?.type === 'compaction_trigger';
  return {
    thread,
    // Reviewers have a parent too, but their work is not the parent's own.
    parent: turn.subagent_kind === 'thread_spawn' ? String(turn.parent_thread_id) : undefined,
    conversation: {
      instructions: typeof instructions === 'string' ? instructions : '',
      tools: objectsOf(tools),
      input: isCompaction ? items.slice(0, -1) : items,
    },
    isCompaction,
    answerSchema: fieldsOf(fieldsOf(text).format).schema,
  };
}
