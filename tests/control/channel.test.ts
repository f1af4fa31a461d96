import fc from 'fast-check';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { Channel, serving } from '../../lib/control/channel.ts';
import { Failure } from '../../lib/system/errors.ts';
import { makeHost } from '../support/host.ts';

const lost = () => new Failure('service-ended', 'Gone.', { fix: 'Try again.' });

async function connected(methods) {
  const file = `${makeHost().root}/sock`;
  const server = createServer().listen(file);
  onTestFinished(() => void server.close());
  const socket = connect(file);
  onTestFinished(() => void socket.destroy());
  const [accepted] = await once(server, 'connection');
  return { near: new Channel(socket, serving({}), lost), far: new Channel(accepted, serving(methods), lost) };
}

it('carries any text, and undefined, both ways unchanged', async () => {
  const { near } = await connected({ echo: (missing, text) => [missing === undefined, text] });
  const anyText = fc.array(
    fc.oneof(fc.constantFrom('\n', '\r', '\0', '"', '\\', '\ud800', '\u2028'), fc.string({ unit: 'binary' })),
  );
  const property = fc.asyncProperty(anyText, async (parts) => {
    expect(await near.peer.echo(undefined, parts.join(''))).toEqual([true, parts.join('')]);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

it('carries a failure with its code and fix, refuses an unknown method, and fails open calls when it closes', async () => {
  const fail = () => Promise.reject(new Failure('usage', 'Wrong.', { fix: 'Mend it.' }));
  const { near, far } = await connected({ fail, wait: () => new Promise(() => {}) });
  await expect(near.peer.fail()).rejects.toMatchObject({ code: 'usage', message: 'Wrong.', fix: 'Mend it.' });
  await expect(near.peer.constructor()).rejects.toMatchObject({ code: 'unsupported' });
  const waiting = near.peer.wait();
  far.close();
  await expect(waiting).rejects.toMatchObject({ code: 'service-ended' });
  await expect(near.peer.fail()).rejects.toMatchObject({ code: 'service-ended' });
});
