import { expect, onTestFinished } from 'vitest';
import { FrontProxy } from '../../../lib/bridge/front/proxy.ts';
import { connectToAppServer } from '../../../lib/codex/app-server-client.ts';
import { ConversationTracker } from '../../../lib/conversations/tracker.ts';
import { makeHost } from '../../support/host.ts';
import { connectClient } from '../../support/protocol.ts';
import { PATIENCE } from '../../support/terminal.ts';
import { serveStandIn } from './stand-in.ts';

export const ANCHOR = '/state/workspace/anchor';
export const DIRECTORY = '/work/my project';
export const PERMISSIONS = { sandbox: 'workspace-write', approvalPolicy: 'on-request' };

export const eventually = (look) => expect.poll(look, { ...PATIENCE, interval: 5 });

/** A front proxy before the stand-in. A command in its workspace runs until the test calls `finish`, or it is stopped. */
export async function openFront() {
  makeHost().enter();
  const codex = await serveStandIn(ANCHOR);
  const own = await connectToAppServer(codex, { name: 'codex_exec', version: '1' });
  const commands = [];
  const run = ({ argv, signal, onOutput }) =>
    new Promise((resolve) => {
      const finish = (output) => {
        onOutput(Buffer.from(output), 'stdout');
        resolve(0);
      };
      commands.push({ argv, signal, finish });
      signal.addEventListener('abort', () => resolve(-1));
    });
  const remote = { server: { folder: '/tmp/a/b', greeting: {} }, run };
  const pins = {
    anchor: ANCHOR,
    directory: DIRECTORY,
    addedDirectories: ['/work/added'],
    permissions: PERMISSIONS,
    modelProvider: 'p',
    config: { allow_login_shell: false },
    projectConfig: Promise.resolve({ model: 'of-project' }),
    disabledFeatures: ['memories'],
  };
  const tracker = new ConversationTracker('w');
  const front = new FrontProxy({ appServer: { ...codex, ...own }, pins, remote, tracker });
  onTestFinished(() => front.close());

  async function connect(options = {}) {
    const admission = await front.admit(options);
    const client = await connectClient(admission, 'codex-tui');
    return {
      ...client,
      admission,
      /** What the client has been sent with this method, once all that was on its way has arrived. */
      async got(method) {
        await client.call('model/list');
        return client.events.filter((event) => event.method === method);
      },
      async leave() {
        const before = codex.sockets.size;
        client.socket.close();
        await eventually(() => codex.sockets.size).toBe(before - 1);
      },
    };
  }

  function ask(threadId, signal = new AbortController().signal) {
    const form = { mode: 'form', message: 'May I?', requestedSchema: { type: 'object', properties: {} } };
    return front.ask('mcpServer/elicitation/request', { threadId, serverName: 'packs', ...form }, signal);
  }

  /** Settles once the proxy has heard all that the stand-in has sent on the bridge's own connection. */
  const caughtUp = () => own.call('model/list', {});
  return { front, codex, remote, commands, connect, ask, caughtUp };
}
