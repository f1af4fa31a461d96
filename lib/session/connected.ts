import type { ConnectedWorkspace } from '../access/forwarded.ts';
import { collectStdout, runRemote } from '../bridge/remote/command.ts';
import type { Remote } from '../bridge/remote/remote.ts';
import { assignments } from '../system/quote.ts';

const RUN_LIMIT_MS = 10_000;
const MOST_OUTPUT_BYTES = 2 ** 20;

/** A bridge's workspace, for forwarding. Its scripts run through exec-server, and so take no further SSH session. */
export function connectedThrough(remote: Remote): ConnectedWorkspace {
  return {
    workspace: () => remote.workspace,
    folder: () => remote.server.folder,
    onReconnect: (listener) => remote.onReconnect(listener),
    async run({ text, variables = {} }) {
      // During an outage, requests would pile up until it ends.
      if (!remote.server.isReachable) throw new Error('The workspace cannot be reached.');
      const { onOutput, bytes } = collectStdout(MOST_OUTPUT_BYTES);
      const status = await runRemote(remote.server, {
        argv: ['/bin/sh', '-c', assignments(variables) + text],
        signal: AbortSignal.timeout(RUN_LIMIT_MS),
        onOutput,
      });
      return { status, stdout: bytes().toString('latin1') };
    },
  };
}
