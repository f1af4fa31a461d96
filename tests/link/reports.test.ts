import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { startInEnvironment } from '../../lib/bridge/remote/environment.ts';
import { localLink } from '../../lib/link/local-link.ts';
import { readReports, reportsIn, runReporting } from '../../lib/link/reports.ts';

it("picks reports out of the shell's other output", async () => {
  const script = String.raw`printf banner; report row a 'b c'; report row '' d; echo noise; report flag; report é 1`;
  const outcome = await runReporting(localLink(), { text: script });
  expect(outcome.reports).toEqual({ row: '\td', flag: '' });
  expect(reportsIn(outcome)('row')).toEqual([
    ['a', 'b c'],
    ['', 'd'],
  ]);
});

it('leaves what follows `ready` in the stream, wherever the chunks are cut, and skips a line with a NUL', async () => {
  const output = Buffer.from('hi\nT\tname\té\r\nT\tbad\ta\0b\n\nT\tready\t/a b\nT\tlate\ndata');
  for (let at = 1; at < output.length; at++) {
    const stream = Readable.from([output.subarray(0, at), output.subarray(at)], { objectMode: false });
    expect(await readReports(stream, 'T')).toEqual({ name: 'é\r', ready: '/a b' });
    expect(await text(stream)).toBe('T\tlate\ndata');
  }
});

it("still reports when the workspace's environment sets `tag`", async () => {
  const workspace = { link: localLink(), environment: { tag: 'v1' }, environmentProbe: 'none' };
  const { reports } = await startInEnvironment(workspace, 'T', { first: [], rest: ['report ready "$(printenv tag)"'] });
  expect(await reports).toEqual({ ready: 'v1' });
});
