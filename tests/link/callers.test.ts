import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { dockerEndpoint } from '../../lib/link/engine-endpoint.ts';
import { serveAskpass } from '../../lib/link/ssh-askpass.ts';
import { actFor, caller } from '../../lib/system/caller.ts';
import { withUser } from '../../lib/system/dialog.ts';
import { makeHost } from '../support/host.ts';

it('dials the engine of the caller that chose it, whoever opens the connection', async () => {
  const host = makeHost();
  host.write({ 'bin/docker': '#!/bin/sh\nprintf %s "$DOCKER_HOST"\n' }, 0o755);
  const on = (DOCKER_HOST, work) => actFor({ ...caller(), env: { ...host.env, DOCKER_HOST } }, work);
  const endpoint = on('ssh://first.invalid', dockerEndpoint);
  const connection = on('ssh://second.invalid', () => endpoint.connect());
  expect(await text(connection)).toBe('ssh://first.invalid');
});

it("puts OpenSSH's question to the caller that opened the link", async () => {
  const host = makeHost();
  host.enter();
  const askpass = await withUser({ askText: async (question) => `${question} made-up` }, () => serveAskpass(host.root));
  onTestFinished(() => askpass.close());
  const socket = connect(askpass.environment.CODEX_DEVPOD_ASKPASS_SOCKET).end('{"text":"Password:"}');
  expect(await text(socket)).toBe('Password: made-up\n');
});
