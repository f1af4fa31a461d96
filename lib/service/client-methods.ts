import type { LocalCommand } from '../bridge/front/local-command.ts';
import { CodexClient } from '../session/codex-client.ts';
import type { SessionPool } from '../session/pool/pool.ts';
import type { Settings } from '../settings/table.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { wholeTurn } from '../system/whole-turn.ts';
import type { ClientMethods } from './protocol.ts';

/** What the methods of one command work with. */
export interface CommandContext {
  sessions: SessionPool;
  /** The command's process. */
  pid: number;
  /** Runs when the command has gone, however it went. */
  cleanup: Cleanup;
}

/** What `\NAME` does in a TUI with these settings. These are commands, so `lib/cli` supplies them. */
export type LocalCommandsOf = (settings: Settings) => Record<string, LocalCommand>;

/** A command that runs without the service calls these itself. */
export function clientMethods(
  { cleanup, ...context }: CommandContext,
  localCommandsOf: LocalCommandsOf,
): ClientMethods {
  let attached: CodexClient | undefined;
  const client = (): CodexClient => {
    if (!attached) throw new Error('No client is attached.');
    return attached;
  };
  return {
    async attach(spec) {
      attached = await CodexClient.open(spec, { ...context, localCommands: localCommandsOf(spec.settings) }, cleanup);
      return attached.launch;
    },
    broken: () => client().broken(),
    detachTurn: () => client().detachTurn(),
    show: (notice) => client().show(notice),
    summarize(status) {
      if (status !== undefined) client().verify(status);
      const summary = client().summary();
      if (summary.conversation) wholeTurn.publish({});
      return summary;
    },
    leave(keepsTurns) {
      if (attached) attached.keepsTurns = keepsTurns ?? attached.keepsTurns;
      return cleanup.run();
    },
  };
}
