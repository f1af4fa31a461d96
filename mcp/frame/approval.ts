import { withoutSecrets } from '../../lib/access/credential-store.ts';
import { type AgentAction, recordAction } from '../../lib/runs/agent-log.ts';
import { Store } from '../../lib/store/database.ts';
import { Failure, messageOf } from '../../lib/system/errors.ts';
import type { Fields } from '../../lib/system/fields.ts';
import { printable } from '../../lib/system/printable.ts';
import type { PackHost, ToolCall } from './tool.ts';

const SHOWN_CHARACTERS = 1500;
const LINE_CHARACTERS = 80;

/**
 * Runs a call that sends or destroys, once the user has agreed, and records it. We ask, and not Codex: with full access
 * and no approvals, Codex would say yes by itself.
 */
export async function withApproval(
  call: ToolCall,
  host: PackHost,
  run: () => Promise<Fields>,
  preview: () => Promise<Fields> | undefined,
): Promise<Fields> {
  // The log is opened first, so that a call which cannot be recorded is not made.
  const store = new Store();
  let refusal: string | null = null;
  try {
    if (!host.allowedTools.includes(call.tool)) await askFor(call, host, await preview());
    return await run();
  } catch (error) {
    refusal = withoutSecrets(messageOf(error));
    throw error;
  } finally {
    record(store, call, host, refusal);
  }
}

async function askFor(call: ToolCall, host: PackHost, preview: Fields = {}): Promise<void> {
  // One line for each detail, longest last, so that a message's body can neither fake nor hide its recipient.
  const details = Object.entries({ ...preview, ...call.input })
    .map(([name, value]) => `${name}: ${cut(printable(textOf(value)).replaceAll('\n', ' ⏎ '))}`)
    .sort((first, second) => Math.max(first.length, LINE_CHARACTERS) - Math.max(second.length, LINE_CHARACTERS));
  const answer = await host.ask([`Allow ${call.tool}?`, ...details].join('\n'), call);
  call.signal.throwIfAborted();
  if (answer === 'yes') return;
  throw answer === 'no'
    ? new Failure('declined', `The user declined ${call.tool}.`, { fix: 'Do not try another way to do it.' })
    : new Failure('declined', `${call.tool} needs approval, and no one is there to give it.`, {
        fix: `Tell the user that \`--allow-tool ${call.tool}\` allows it.`,
      });
}

function record(store: Store, call: ToolCall, host: PackHost, refusal: string | null): void {
  const input = JSON.stringify(call.input, (_name, value: unknown) => (typeof value === 'string' ? cut(value) : value));
  const subject = withoutSecrets(textOf(Object.values(call.input)[0] ?? '')).slice(0, LINE_CHARACTERS);
  try {
    recordAction(store, { ...actionOf(call, host), subject, input: withoutSecrets(input), refusal });
  } catch {
    // The call has been made. Reporting a failure now would make the agent repeat it.
  } finally {
    store.close();
  }
}

/** The fields of a call's entry in the agent log that do not depend on its outcome. */
export function actionOf(
  { tool, conversationId }: ToolCall,
  { workspace }: PackHost,
): Omit<AgentAction, 'subject' | 'input'> {
  const origin = { workspaceKey: workspace.key, workspace: workspace.name, conversationId: conversationId ?? null };
  return { ...origin, at: Date.now(), tool, refusal: null, earlyRunAt: null };
}

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function cut(text: string): string {
  const excess = text.length - SHOWN_CHARACTERS;
  return excess > 0 ? `${text.slice(0, SHOWN_CHARACTERS).toWellFormed()}… and ${excess} more characters` : text;
}
