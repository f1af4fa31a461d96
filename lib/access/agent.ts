import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { caller } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { Failure } from '../system/errors.ts';
import { hostPath } from '../system/paths.ts';
import { cannotForward, type ConnectedWorkspace, type Forwarded } from './forwarded.ts';
import { type Inbound, Tunnel } from './tunnel.ts';

const MOST_CONNECTIONS = 64;
const SOCKET_NAME = 'agent';
const RETRY_MS = 500;

export function sshAgent(): Forwarded {
  const onHost = hostPath(caller().env.SSH_AUTH_SOCK || '/');
  if (!statSync(onHost, { throwIfNoEntry: false })?.isSocket()) {
    throw cannotForward('ssh-agent', 'SSH_AUTH_SOCK names no running agent', 'Start one with `eval "$(ssh-agent)"`');
  }
  return {
    name: 'your SSH agent',
    setUp: `export SSH_AUTH_SOCK="$session/${SOCKET_NAME}"`,
    serve: (connected, cleanup) => serveAgent(onHost, connected, cleanup),
  };
}

/** Keeps a socket in the workspace's private folder that leads to the agent, over whichever link is current. */
async function serveAgent(onHost: string, connected: ConnectedWorkspace, cleanup: Cleanup): Promise<void> {
  const open = (): Promise<Tunnel | undefined> =>
    Tunnel.open(connected.workspace().link, agentAt(onHost, `${connected.folder()}/${SOCKET_NAME}`));
  let tunnel = await open();
  if (!tunnel) {
    const message = 'The SSH agent cannot be forwarded: the workspace has no Perl to listen on a socket with.';
    throw new Failure('no-listener', message, { fix: 'Add perl to the image, or use --forward ssh.' });
  }
  let isClosed = false;
  cleanup.add(() => {
    isClosed = true;
    tunnel?.close();
  });
  connected.onReconnect(() => tunnel?.close());
  void (async (): Promise<void> => {
    for (await tunnel.ended; !isClosed; await tunnel?.ended) {
      tunnel = await open().catch(() => undefined);
      if (isClosed) tunnel?.close();
      await sleep(RETRY_MS, undefined, { ref: false });
    }
  })();
}

function agentAt(onHost: string, inWorkspace: string): Inbound {
  let open = 0;
  return {
    script: { text: '', variables: { agent_socket: inWorkspace } },
    accept() {
      if (open >= MOST_CONNECTIONS) return undefined;
      open++;
      return (client) => pipeline(client, connect({ path: onHost, allowHalfOpen: true }), client, () => open--);
    },
  };
}
