import type { ClientSummary } from '../../session/codex-client.ts';
import type { Fields } from '../../system/fields.ts';

/**
 * A TUI that was started with `--remote` ends by printing how to reconnect, to an address that is about to close. No
 * setting turns that off, so its lines are erased. The first, "Disconnected", stays: if another version of Codex prints
 * one line fewer, that one goes and nothing of the user's does.
 */
export function eraseReconnectAdvice(
  { threadId, usage, isTurnRunning }: ClientSummary['tui'],
  connection: string[],
): void {
  const { stdout } = process;
  if (!threadId || !stdout.isTTY || !stdout.columns) return;
  const codex = `codex ${connection.join(' ').replace(/:\d+(?= )/, '$&/')}`;
  const tokens = tokenLines(usage);
  const printed = [
    'To reconnect, run:',
    `  ${codex} resume ${threadId}`,
    ...(isTurnRunning ? [`Stop the current turn: run ${codex} agents, select this task, and press x.`] : []),
    ...tokens,
  ];
  const rows = printed.reduce((sum, line) => sum + Math.ceil(line.length / stdout.columns), 0);
  stdout.write(`\x1b[${rows}A\r\x1b[J${tokens.map((line) => `${line}\n`).join('')}`);
}

/** The line with which Codex ends its summary, if any tokens were used. */
function tokenLines(usage: Fields): string[] {
  const count = (name: string): number => Number(usage[name] ?? 0);
  const shown = (tokens: number): string => tokens.toLocaleString('en-US');
  if (count('totalTokens') === 0) return [];
  const [cached, output, reasoning] = [
    count('cachedInputTokens'),
    count('outputTokens'),
    count('reasoningOutputTokens'),
  ];
  const input = count('inputTokens') - cached;
  return [
    `Token usage: total=${shown(input + output)} input=${shown(input)}${cached ? ` (+ ${shown(cached)} cached)` : ''}` +
      ` output=${shown(output)}${reasoning ? ` (reasoning ${shown(reasoning)})` : ''}`,
  ];
}
