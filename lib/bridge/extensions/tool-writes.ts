import { type Fields, fieldsOf, listOf } from '../../system/fields.ts';

/** The name of our tool packs among Codex's MCP servers. */
export const PACKS_SERVER = 'codex_devpod';
/** Where a pack's result lists the workspace's files that the call has changed. The model does not see it. */
export const WRITTEN = 'codex-devpod/written';

/** The files that one of Codex's `mcpToolCall` items has certainly changed. */
export function writtenBy({ server, result }: Fields): string[] {
  return server === PACKS_SERVER ? listOf(fieldsOf(fieldsOf(result)._meta)[WRITTEN]).map(String) : [];
}
