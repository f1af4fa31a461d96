import { expect, it, onTestFinished } from 'vitest';
import { TurnClient } from '../../lib/bridge/turn-client.ts';
import { serveWebSockets } from '../../lib/http/web-sockets.ts';

// The real app-server has this gap too, but for too short a time to be hit at will.
it('interrupts a turn that was stopped between its acceptance and its start', async () => {
  const seen = [];
  const server = await serveWebSockets((socket) => {
    const send = (message) => socket.send(JSON.stringify(message));
    const notify = (method) => {
      seen.push(method);
      send({ method, params: { threadId: 'thread', turn: { status: 'interrupted' } } });
    };
    socket.on('message', (data) => {
      const { id, method } = JSON.parse(data);
      seen.push(method);
      if (id) send({ id, result: { turn: { id: 'turn' } } });
      if (method === 'turn/start') setTimeout(notify, 50, 'turn/started');
      if (method === 'turn/interrupt') notify('turn/completed');
    });
  });
  onTestFinished(() => server.close());
  const client = await TurnClient.connect({ admit: async () => server }, '1.0.0');
  const control = new AbortController();
  const running = client.run({ threadId: 'thread', prompt: 'go', signal: control.signal });
  control.abort();
  expect((await running).status).toBe('interrupted');
  expect(seen.slice(2, 5)).toEqual(['turn/start', 'turn/started', 'turn/interrupt']);
  expect(seen).toContain('thread/backgroundTerminals/clean');
});
