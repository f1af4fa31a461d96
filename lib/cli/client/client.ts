import { type CodexClientSpec, prepareCodexClient } from '../../session/codex-client.ts';
import { type Settings, settingsWhere } from '../../settings/table.ts';
import { quoteCommand } from '../../system/quote.ts';
import { startInForeground } from '../../system/tether.ts';
import { wholeTurn } from '../../system/whole-turn.ts';
import type { Scope } from '../signals.ts';
import { sayLast } from '../terminal/user.ts';
import { startExecClient } from './exec-client.ts';
import { eraseReconnectAdvice } from './exit-summary.ts';
import { TuiNotices } from './tui-notices.ts';

/** Runs one of Codex's own clients on our terminal, in a session of its own, and gives the client's exit status. */
export async function runClient(spec: CodexClientSpec, { cleanup, runInForeground }: Scope): Promise<number> {
  const isTui = spec.kind === 'tui';
  const notices = isTui ? new TuiNotices() : undefined;
  // Notices are released before the session closes, so that the warnings of its clean-up are printed.
  const client = await prepareCodexClient(spec, cleanup).finally(() => cleanup.add(() => notices?.release()));
  const { bridge, tui, cwd, env } = client;
  cleanup.add(() => {
    const id = bridge.conversations.latestId;
    const effect = tui.isTurnRunning ? ', which has stopped the turn' : '';
    if (id)
      sayLast(`The bridge has closed${effect}. To continue this conversation, run:\n${resumeCommand(spec.typed, id)}`);
  });
  notices?.showIn(tui);
  const program = (isTui ? startInForeground : startExecClient)(client.hostCodex.executable, client.args, {
    cwd,
    env,
  });
  const status = await Promise.race([
    runInForeground(program),
    bridge.broken.then((failure) => Promise.reject(failure)),
  ]);
  if (status !== 0) return status;
  if (isTui) eraseReconnectAdvice(tui, client.connection);
  else client.model.verify?.();
  if (bridge.conversations.latestId) wholeTurn.publish({});
  return 0;
}

/** Repeats the typed settings that a conversation does not remember and cannot go on without. */
function resumeCommand(typed: Settings = {}, id: string): string {
  const repeated = settingsWhere(({ resume }) => resume === 'repeats').filter((name) => typed[name]);
  return quoteCommand([
    'codex-devpod',
    ...repeated.flatMap((name) => [`--${name}`, String(typed[name])]),
    'resume',
    id,
  ]);
}
