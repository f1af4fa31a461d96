import { once } from 'node:events';
import { createServer } from 'node:net';
import path from 'node:path';
import { text as readAll } from 'node:stream/consumers';
import { askText, confirm, note } from '../system/dialog.ts';
import { installScript } from '../system/install-script.ts';
import { statePath } from '../system/paths.ts';

/** OpenSSH runs this script for each question. It hands the question to us and prints our answer. */
const ASKPASS = `#!/bin/sh
exec "$CODEX_DEVPOD_ASKPASS_NODE" -e '
  const socket = require("node:net").connect(process.env.CODEX_DEVPOD_ASKPASS_SOCKET);
  socket.end(JSON.stringify({ text: process.argv[1], kind: process.env.SSH_ASKPASS_PROMPT }));
  socket.pipe(process.stdout);
' -- "$1"
`;

interface Question {
  text: string;
  /** `none` is a notice, such as to touch a security key. */
  kind?: 'none' | 'confirm';
}

export interface Askpass {
  /** Variables for `ssh`, which hands them on to the `ssh` of each jump host. */
  environment: Record<string, string>;
  /** Rejects when the user cancels a question. */
  cancelled: Promise<never>;
  close(): void;
}

/**
 * Puts OpenSSH's questions on our terminal, so that `ssh` itself can stay off it and out of Ctrl-C's way.
 * `privateFolder` holds the socket.
 */
export async function serveAskpass(privateFolder: string): Promise<Askpass> {
  const socketFile = path.join(privateFolder, 'ask');
  const server = createServer({ allowHalfOpen: true });
  const cancelled = new Promise<never>((_resolve, reject) => {
    server.on('connection', (socket) => {
      socket.on('error', () => undefined);
      // An accepted socket's own events would not know the caller. A promise that starts here does.
      const reply = readAll(socket.iterator({ destroyOnReturn: false })).then(answer);
      reply.then((text) => socket.end(`${text}\n`), reject);
    });
  });
  // The script goes into the state folder, since the temporary one is often mounted `noexec`.
  const script = statePath('ssh-askpass');
  installScript(script, ASKPASS);
  const environment = {
    SSH_ASKPASS: script,
    SSH_ASKPASS_REQUIRE: 'force',
    CODEX_DEVPOD_ASKPASS_NODE: process.execPath,
    CODEX_DEVPOD_ASKPASS_SOCKET: socketFile,
  };
  await once(server.listen(socketFile), 'listening');
  return { environment, cancelled, close: () => void server.close() };
}

async function answer(request: string): Promise<string> {
  const { text, kind } = JSON.parse(request) as Question;
  if (kind === 'none') {
    note(text);
    return '';
  }
  const question = text.replace(/ ?\(yes\/no[^)]*\)/, '');
  if (kind === 'confirm' || question !== text) return (await confirm(question.trim())) ? 'yes' : 'no';
  return askText(text.trim(), { isSecret: true });
}
