import { Failure } from '../system/errors.ts';
import { type Fields, objectsOf } from '../system/fields.ts';

const MARKER = /^remory\.v1\.(?<handle>[\w-]+)\.(?<summary>[\w-]+)$/;
const CODEX_CONTEXT = /^(<environment_context>|# AGENTS\.md instructions)/;

/** The parts of a Responses request that the model sees. */
export interface Conversation {
  instructions: string;
  tools: Fields[];
  input: Fields[];
}

export interface Marker {
  handle: string;
  summary: string;
}

/** The summary goes into Codex's own record, so no loss of ours or of the service's can strand a conversation. */
export function compactionItem({ handle, summary }: Marker): Fields {
  return { type: 'compaction', encrypted_content: `remory.v1.${handle}.${Buffer.from(summary).toString('base64url')}` };
}

/** The latest compaction. Without one, `index` is -1. */
export function lastCompaction(input: Fields[]): { index: number; marker?: Marker } {
  const index = input.findLastIndex(({ type }) => type === 'compaction');
  if (index === -1) return { index };
  const { handle, summary } = MARKER.exec(String(input[index]?.encrypted_content))?.groups ?? {};
  if (handle && summary) return { index, marker: { handle, summary: Buffer.from(summary, 'base64url').toString() } };
  throw new Failure(
    'remory-foreign',
    'Another provider compacted this conversation, in a form that only it can read.',
    {
      fix: 'Go on with that provider, or start a new conversation.',
    },
  );
}

export function messageFrom(role: 'user' | 'developer', text: string): Fields {
  return { type: 'message', role, content: [{ type: 'input_text', text }] };
}

export function textOf({ content }: Fields): string {
  if (typeof content === 'string') return content;
  return objectsOf(content)
    .flatMap(({ text }) => (typeof text === 'string' ? [text] : []))
    .join('\n');
}

export function isInstruction({ role }: Fields): boolean {
  return role === 'system' || role === 'developer';
}

/** What Codex tells the model in the user's name: the project's rules and the environment. */
export function isCodexContext(item: Fields): boolean {
  return item.role === 'user' && CODEX_CONTEXT.test(textOf(item));
}

export function isCall({ type }: Fields): boolean {
  return type === 'function_call' || type === 'custom_tool_call';
}
