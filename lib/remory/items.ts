import { contentText } from '../providers/items.ts';
import { Failure } from '../system/errors.ts';
import type { Fields } from '../system/fields.ts';

const MARKER = /^remory\.v1\.(?<handle>[\w-]+)\.(?<summary>[\w-]+)$/;
const CODEX_CONTEXT = /^(<environment_context>|# AGENTS\.md instructions)/;

/** The parts of a Responses request that the model sees. */
export interface ModelInput {
  instructions: string;
  tools: Fields[];
  input: Fields[];
}

export interface Marker {
  handle: string;
  summary: string;
}

/** The summary goes into Codex's own record, so a conversation can go on even if we or the service lose the memory. */
export function compactionItem({ handle, summary }: Marker): Fields {
  return { type: 'compaction', encrypted_content: `remory.v1.${handle}.${Buffer.from(summary).toString('base64url')}` };
}

/** The latest compaction. Without one, `index` is -1. */
export function lastCompaction(input: Fields[]): { index: number; marker?: Marker } {
  const index = input.findLastIndex(({ type }) => type === 'compaction');
  if (index === -1) return { index };
  const { handle, summary } = MARKER.exec(String(input[index]?.encrypted_content))?.groups ?? {};
  if (handle && summary) return { index, marker: { handle, summary: Buffer.from(summary, 'base64url').toString() } };
  const message = 'Another provider compacted this conversation, in a form that only it can read.';
  throw new Failure('remory-foreign', message, { fix: 'Go on with that provider, or start a new conversation.' });
}

export function messageFrom(role: 'user' | 'developer', text: string): Fields {
  return { type: 'message', role, content: [{ type: 'input_text', text }] };
}

export function itemText({ content }: Fields): string {
  return contentText(content);
}

/** What Codex tells the model in the user's name: the project's rules and the environment. */
export function isCodexContext(item: Fields): boolean {
  return item.role === 'user' && CODEX_CONTEXT.test(itemText(item));
}
