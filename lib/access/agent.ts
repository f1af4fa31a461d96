import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { caller } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { Failure } from '../system/errors.ts';
import type { Place } from './forwarding.ts';
import { type Gift, hostLacks } from './gift.ts';
import { Tunnel } from './tunnel.ts';

const SOCKET_NAME = 'agent';
const RETRY_MS = 500;

export function sshAgent(): Gift {
  const onHost = caller().env.SSH_AUTH_SOCK;
  if (!onHost || !statSync(onHost, { throwIfNoEntry: false })?.isSocket()) {
    throw hostLacks('ssh-agent', 'SSH_AUTH_SOCK names no running agent', 'Start one with `eval "$(ssh-agent)"`');
  }
  return {
    name: 'your SSH agent',
    setUp: `export SSH_AUTH_SOCK="$session/${SOCKET_NAME}"`,
    serve: (place, cleanup) => serveAgent(onHost, place, cleanup),
  };
}

/** Keeps a socket in the session's folder that leads to the agent, on whichever link and session are current. */
async function serveAgent(onHost: string, place: Place, cleanup: Cleanup): Promise<void> {
  const open = (): Promise<Tunnel | undefined> =>
    Tunnel.open(place.workspace().link, { onHost, inWorkspace: `${place.folder()}/${SOCKET_NAME}` });
  let tunnel = await open();
  if (!tunnel) {
    throw new Failure(
      'no-listener',
      'The SSH agent cannot be forwarded: the workspace has no Perl to listen on a socket with.',
      {
        fix: 'Add perl to the image, or use --forward ssh.',
      },
    );
  }
  let isClosed = false;
  cleanup.add(() => {
    isClosed = true;
    tunnel?.close();
  });
  place.onReconnect(() => tunnel?.close());
  void (async (): Promise<void> => {
    for (await tunnel.ended; !isClosed; await tunnel?.ended) {
      tunnel = await open().catch(() => undefined);
      if (isClosed) tunnel?.close();
      await sleep(RETRY_MS, undefined, { ref: false });
    }
  })();
}
