import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { type Message, parseMessage, Requests } from '../../../lib/codex/rpc.ts';
import { withDeadline } from '../../../lib/system/deadline.ts';
import { CLI } from '../../../tests/support/host.ts';
import { onTestFinished } from '../../scope.ts';
import { type Client, Hang, LONGEST_TURN_MS } from './client.ts';
import { answerIn } from './ledger.ts';
import { promptFor } from './model.ts';
import type { WorkRig } from './rig.ts';

/** A conversation grows by design, so the user begins another now and then. */
const TURNS_IN_CONVERSATION = 10;

interface Server {
  pid: number | undefined;
  requests: Requests;
  close(): void;
}

/** An editor's side of `app-server`. After a restart it opens its conversation again. */
export function editorClient(rig: WorkRig): Client {
  let server: Server | undefined;
  let conversation: { threadId: string; turns: number } | undefined;

  async function ask(job: string): Promise<string> {
    const isNew = !server;
    const { requests } = (server ??= startServer(rig));
    if (isNew) await requests.call('initialize', { clientInfo: { name: 'codex_vscode', version: '1.0.0' } });
    // A conversation is stored only with its first turn.
    if (!conversation || conversation.turns % TURNS_IN_CONVERSATION === 0) {
      const { thread } = await requests.call<{ thread: { id: string } }>('thread/start', { cwd: rig.checkout.folder });
      conversation = { threadId: thread.id, turns: 0 };
    } else if (isNew) {
      await requests.call('thread/resume', { threadId: conversation.threadId });
    }
    const input = [{ type: 'text', text: promptFor(job), text_elements: [] }];
    const [end] = await Promise.all([
      requests.answerTo(conversation.threadId),
      requests.call('turn/start', { threadId: conversation.threadId, input }),
    ]);
    const answer = answerIn(JSON.stringify(end), job);
    if (!answer) throw new Error(`The turn ended with ${JSON.stringify(end).slice(0, 600)}`);
    conversation.turns++;
    return answer;
  }

  return {
    name: 'editor',
    pid: () => server?.pid,
    ask: (job) => withDeadline(ask(job), LONGEST_TURN_MS, () => new Hang('The editor had no answer in time.')),
    close() {
      server?.close();
      server = undefined;
      return Promise.resolve();
    },
  };
}

function startServer({ host, inCheckout }: WorkRig): Server {
  const child = spawn(process.execPath, [CLI, ...inCheckout, 'app-server'], { cwd: host.root, env: host.env });
  const requests = new Requests((message) => child.stdin.write(`${JSON.stringify(message)}\n`));
  const server: Server = { pid: child.pid, requests, close: () => child.stdin.end() };
  let complaints = '';
  onTestFinished(() => child.kill('SIGKILL'));
  child.stdin.on('error', () => undefined);
  child.stderr.on('data', (data: Buffer) => (complaints += data.toString()));
  child.once('exit', () => {
    server.pid = undefined;
    requests.end(new Error(`app-server ended: ${complaints.slice(-600)}`));
  });
  createInterface(child.stdout).on('line', (line) => requests.settle(asReply(parseMessage(Buffer.from(line)))));
  return server;
}

/** A turn's end counts as the reply to its conversation's id, so that it too fails when the server ends. */
function asReply(message: Message): Message {
  return message.method === 'turn/completed'
    ? { id: String(message.params?.threadId), result: message.params }
    : message;
}
