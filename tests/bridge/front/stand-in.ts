import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { expect, onTestFinished } from 'vitest';
import { z } from 'zod';
import { serveWebSockets } from '../../../lib/http/web-sockets.ts';
import { CODEX } from '../../support/host.ts';

const SCHEMAS = readSchemas({
  request: 'ClientRequest',
  notification: 'ServerNotification',
  question: 'ServerRequest',
  'thread/start': 'v2/ThreadStartResponse',
  'thread/resume': 'v2/ThreadResumeResponse',
  'thread/fork': 'v2/ThreadForkResponse',
  'thread/read': 'v2/ThreadReadResponse',
  'thread/unsubscribe': 'v2/ThreadUnsubscribeResponse',
  'thread/loaded/list': 'v2/ThreadLoadedListResponse',
  'turn/start': 'v2/TurnStartResponse',
});
const POLICIES = { 'read-only': 'readOnly', ':read-only': 'readOnly', 'danger-full-access': 'dangerFullAccess' };

function readSchemas(files) {
  const folder = mkdtempSync(`${tmpdir()}/codex-devpod-schemas-`);
  const args = ['app-server', 'generate-json-schema', '--experimental', '--out', folder];
  execFileSync(CODEX, args, { env: { CODEX_HOME: folder }, stdio: 'pipe' });
  const read = (file) => z.fromJSONSchema(JSON.parse(readFileSync(`${folder}/${file}.json`, 'utf8')));
  const schemas = Object.fromEntries(Object.entries(files).map(([name, file]) => [name, read(file)]));
  rmSync(folder, { recursive: true });
  return schemas;
}

/** Whether the real Codex's schema allows a notification or a question. */
export const isValid = (message) => SCHEMAS['id' in message ? 'question' : 'notification'].safeParse(message).success;

/** A small app-server. The test fails if it gets or sends a message that the real one's schemas forbid. */
export async function serveStandIn(anchor) {
  const threads = new Map();
  const sockets = new Set();
  const received = [];
  const invalid = [];
  onTestFinished(() => expect(invalid).toEqual([]));

  function addThread(details = {}) {
    const id = `thread-${threads.size + 1}`;
    const fixed = { cliVersion: '1', createdAt: 1, updatedAt: 1, modelProvider: 'p', source: 'cli', projectId: null };
    const state = { ephemeral: false, preview: '', turns: [], status: { type: 'idle' } };
    threads.set(id, {
      thread: { id, sessionId: id, cwd: anchor, ...fixed, ...state, ...details },
      followers: new Set(),
    });
    return id;
  }

  function open(id, params, socket) {
    const { thread, followers } = threads.get(id);
    followers.add(socket);
    Object.assign(thread, { cwd: params.cwd, status: { type: 'idle' } });
    const { cwd, approvalPolicy, permissions } = params;
    const sandbox = { type: POLICIES[permissions ?? params.sandbox] ?? 'workspaceWrite' };
    const activePermissionProfile = permissions ? { id: permissions } : null;
    const model = { model: 'm', modelProvider: 'p', approvalsReviewer: 'user' };
    return { thread, cwd, approvalPolicy, sandbox, activePermissionProfile, ...model };
  }

  /** As in Codex, a sub-agent's messages and each change of status go to every connection. */
  function emit(method, params, more = {}) {
    const message = { ...more, method, params };
    if (!isValid(message)) invalid.push(message);
    const { thread, followers } = threads.get(params.threadId) ?? {};
    const isForAll = !thread || thread.parentThreadId || method.startsWith('thread/');
    for (const socket of isForAll ? sockets : followers) socket.send(JSON.stringify(message));
  }

  const turnOf = (threadId, status = 'inProgress') => ({ id: `turn-of-${threadId}`, items: [], status });
  const startTurn = (threadId) => emit('turn/started', { threadId, turn: turnOf(threadId) });
  const answers = {
    'thread/start': (params, socket) => open(addThread(), params, socket),
    'thread/fork': (params, socket) => open(addThread(), params, socket),
    'thread/resume': (params, socket) => open(params.threadId, params, socket),
    'thread/read': ({ threadId }) => ({ thread: threads.get(threadId).thread }),
    'thread/unsubscribe'({ threadId }, socket) {
      threads.get(threadId).followers.delete(socket);
      return { status: 'unsubscribed' };
    },
    'thread/loaded/list': () => ({ data: [] }),
    'turn/start': ({ threadId }) => ({ turn: turnOf(threadId) }),
  };
  /** By method, what happens straight after the reply. */
  const afterwards = { 'turn/start': ({ threadId }) => startTurn(threadId) };

  const server = await serveWebSockets((socket) => {
    sockets.add(socket.once('close', () => sockets.delete(socket)));
    socket.on('message', (data) => {
      const message = JSON.parse(data);
      const { id, method, params = {} } = message;
      received.push(message);
      if (id === undefined || !method) return;
      message.params ??= {};
      if (!SCHEMAS.request.safeParse(message).success) invalid.push(message);
      if (params.threadId && !threads.has(params.threadId))
        return socket.send(JSON.stringify({ id, error: { code: -32600, message: 'thread not found' } }));
      const result = answers[method]?.(params, socket) ?? {};
      if (SCHEMAS[method]?.safeParse(result).success === false) invalid.push(result);
      socket.send(JSON.stringify({ id, result }));
      afterwards[method]?.(params);
    });
  });
  onTestFinished(() => server.close());

  return {
    ...server,
    sockets,
    received,
    afterwards,
    addThread,
    emit,
    startTurn,
    sent: (method) => received.filter((message) => message.method === method).map(({ params }) => params),
    endTurn(threadId) {
      emit('thread/status/changed', { threadId, status: { type: 'idle' } });
      emit('turn/completed', { threadId, turn: turnOf(threadId, 'completed') });
    },
    unload(threadId) {
      threads.get(threadId).thread.status = { type: 'notLoaded' };
      emit('thread/closed', { threadId });
    },
  };
}
