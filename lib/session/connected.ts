import type { ConnectedWorkspace } from '../access/forwarded.ts';
import { runRemote } from '../bridge/remote/command.ts';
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
      let stdout = '';
      const status = await runRemote(remote.server, {
        argv: ['/bin/sh', '-c', assignments(variables) + text],
        signal: AbortSignal.timeout(RUN_LIMIT_MS),
        onOutput(chunk, stream) {
          if (stream === 'stdout' && stdout.length < MOST_OUTPUT_BYTES) stdout += chunk.toString('latin1');
        },
      });
      return { status, stdout };
    },
  };
}
