import type { ResponsesRequest } from '../providers/responses-server.ts';
import { Failure } from '../system/errors.ts';
import { fieldsOf, objectsOf } from '../system/fields.ts';
import type { ModelInput } from './items.ts';

export interface RemoryRequest {
  conversationId: string;
  /** For a sub-agent, the conversation that spawned it. */
  parentId?: string;
  conversation: ModelInput;
  isCompaction: boolean;
  /** The JSON schema that the final answer must fit. */
  answerSchema?: unknown;
}

export function readRequest({ body, headers, turn }: ResponsesRequest): RemoryRequest {
  const { instructions, tools, input, text } = body;
  const conversationId = headers['thread-id'] ?? turn.thread_id;
  if (typeof conversationId !== 'string' || !Array.isArray(input)) {
    throw new Failure('remory-request', "Codex's request names no thread, or has no list of input.", {
      fix: 'Run `codex-devpod update`.',
    });
  }
  const items = objectsOf(input);
  const isCompaction = items.at(-1)?.type === 'compaction_trigger';
  return {
    conversationId,
    // Reviewers have a parent too, but their work is not the parent's own.
    parentId: turn.subagent_kind === 'thread_spawn' ? String(turn.parent_thread_id) : undefined,
    conversation: {
      instructions: typeof instructions === 'string' ? instructions : '',
      tools: objectsOf(tools),
      input: isCompaction ? items.slice(0, -1) : items,
    },
    isCompaction,
    answerSchema: fieldsOf(fieldsOf(text).format).schema,
  };
}
