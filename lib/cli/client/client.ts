import type { Calls } from '../../control/channel.ts';
import type { ClientMethods } from '../../service/protocol.ts';
import type { ServiceChannel } from '../../service/reach.ts';
import type { CodexClientSpec } from '../../session/client-launch.ts';
import type { ClientSummary } from '../../session/codex-client.ts';
import { type Settings, settingsWhere } from '../../settings/table.ts';
import { canAsk, choose } from '../../system/dialog.ts';
import { fallbackOn } from '../../system/errors.ts';
import { quoteCommand } from '../../system/quote.ts';
import { wholeTurn } from '../../system/whole-turn.ts';
import type { Scope } from '../signals.ts';
import { sayLast } from '../terminal/user.ts';
import { eraseReconnectAdvice } from './exit-summary.ts';
import { methodsInProcess, serviceIfWanted } from './service.ts';
import { TuiNotices } from './tui-notices.ts';

/**
 * Runs one of Codex's own clients on our terminal, and gives the client's exit status. Its session is the service's,
 * or that of `holder` if the client joins a conversation there.
 */
export async function runClient(spec: CodexClientSpec, scope: Scope, holder?: ServiceChannel): Promise<number> {
  const isTui = spec.kind === 'tui';
  const channel = holder ?? (await serviceIfWanted(spec.settings));
  const service = channel?.peer ?? (await methodsInProcess());
  if (!channel) await (await import('../../service/command-ports.ts')).servePorts(scope.cleanup);
  const notices = isTui ? new TuiNotices() : undefined;
  let summary: ClientSummary | undefined;
  // A TUI that ends with its terminal has given no answer, and its turn goes on.
  let keepsTurn = isTui && channel !== undefined;
  scope.cleanup.add(async () => {
    summary ??= await service.summarize().catch(() => undefined);
    // Notices are released before the client leaves, so that the warnings of the session's clean-up are printed.
    notices?.release(summary?.tui.unshown);
    await service.leave(keepsTurn).catch(fallbackOn('service-ended', undefined));
    channel?.close();
    if (summary?.conversation && !scope.isStopover)
      sayLast(farewell(summary.hasTurn, keepsTurn, resumeCommand(spec.typed, summary.conversation)));
  });

  // What starts the client is loaded while the service is at work.
  const [launch, { startClient }] = await Promise.all([service.attach(spec), import('./start.ts')]);
  notices?.showIn((notice) => void service.show(notice).catch(() => undefined));
  const status = await untilBroken(scope.runInForeground(startClient(launch, spec)), service);
  summary = await service.summarize(status);
  if (status !== 0) return status;
  if (isTui) eraseReconnectAdvice(summary.tui, launch.connection);
  if (keepsTurn && summary.hasTurn && !scope.isStopover && canAsk()) keepsTurn = await askToKeepTurn();
  if (summary.conversation) wholeTurn.publish({});
  return 0;
}

export function untilBroken<Result>(work: Promise<Result>, service: Calls<ClientMethods>): Promise<Result> {
  return Promise.race([work, service.broken()]);
}

async function askToKeepTurn(): Promise<boolean> {
  const answer = await choose('A turn is still running.', [
    { value: 'keep', label: 'Leave it running', hint: '`sessions` shows its state, and `resume` joins it' },
    { value: 'stop', label: 'Stop it' },
  ]).catch(fallbackOn('cancelled', 'keep'));
  return answer === 'keep';
}

function farewell(hasTurn: boolean, keepsTurn: boolean, resume: string): string {
  if (hasTurn && keepsTurn) return `The turn goes on in the background. To join it, run:\n${resume}`;
  return `${hasTurn ? 'The turn has been stopped. ' : ''}To continue this conversation, run:\n${resume}`;
}

/** Repeats the typed settings that a conversation does not remember and cannot go on without. */
export function resumeCommand(typed: Settings = {}, id: string): string {
  const repeated = settingsWhere(({ resume }) => resume === 'repeats').filter((name) => typed[name]);
  return quoteCommand([
    'codex-devpod',
    ...repeated.flatMap((name) => [`--${name}`, String(typed[name])]),
    'resume',
    id,
  ]);
}
