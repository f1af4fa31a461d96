import { type Fields, fieldsOf } from '../system/fields.ts';
import { MALFORMED, type Message, parseMessage } from './rpc.ts';

// The parts of exec-server's protocol that we read. Codex generates no types for it; its source has them in
// codex-rs/exec-server-protocol. The workspace can write anything here, so each function throws on a wrong shape.

/** Real messages nest a few levels. `JSON.stringify` overflows the stack on one that nests thousands. */
const DEEPEST_NESTING = 64;

/** The answer to `initialize`. Codex gets its other fields as they came. */
export interface ExecGreeting extends Fields {
  environmentInfo?: { executorVersion?: string | null; shell?: { path?: string }; capabilities?: unknown };
}

/** `exited` and `closed` come in either order. */
export type ProcessEvent =
  { type: 'output'; stream: string; bytes: Buffer } | { type: 'exited'; exitCode: number } | { type: 'closed' };

export function parseExecMessage(line: Buffer): Message {
  const message = parseMessage(line);
  const { id, method } = message;
  if (method === MALFORMED || (id ?? method) === undefined) throw new TypeError('a line is not JSON-RPC');
  if (!nestsWithin(message, DEEPEST_NESTING)) throw new TypeError('a message nests too deeply');
  return message;
}

export function parseExecGreeting(result: Fields): ExecGreeting {
  const { executorVersion, shell } = fieldsOf(result.environmentInfo);
  if ([executorVersion, fieldsOf(shell).path].every((value) => typeof (value ?? '') === 'string')) return result;
  throw new TypeError('the greeting has a field of the wrong type');
}

/** Undefined for a kind of event that we do not know, which a newer Codex may send. */
export function parseProcessEvent({
  method,
  params: { stream, chunk, exitCode } = {},
}: Message): ProcessEvent | undefined {
  if (method === 'process/closed') return { type: 'closed' };
  if (method === 'process/output') {
    if (typeof stream !== 'string' || typeof chunk !== 'string') throw new TypeError('output is not text');
    return { type: 'output', stream, bytes: Buffer.from(chunk, 'base64') };
  }
  if (method !== 'process/exited') return undefined;
  if (!Number.isInteger(exitCode)) throw new TypeError('an exit code is not a whole number');
  return { type: 'exited', exitCode: exitCode as number };
}

function nestsWithin(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return levels > 0 && Object.values(value).every((inner) => nestsWithin(inner, levels - 1));
}
