import fc from 'fast-check';
import { expect, it } from 'vitest';
import { HostView } from '../../lib/bridge/front/host-view.ts';
import { PathMap } from '../../lib/bridge/front/path-map.ts';

const [HOST, INSIDE] = ['/home/me/my $& (café)', '/workspaces/app'];
const toHost = new PathMap([
  [INSIDE, HOST],
  [`${INSIDE}/data`, '/srv/data'],
]);
const toWorkspace = new PathMap([[HOST, INSIDE]]);
const PARTS = [INSIDE, '/workspaces/', 'app', '/data', 'file://', '](', ' ', '.', '-', 'x', 'é', '/', '\n'];
const texts = fc.array(fc.constantFrom(...PARTS), { maxLength: 12 }).map((parts) => parts.join(''));

it.each([
  [`See ${INSIDE}/a.ts:3 and ${INSIDE}.`, `See ${HOST}/a.ts:3 and ${HOST}.`],
  [`[a](${INSIDE}/a.ts) ${INSIDE}/data/b`, '[a](/home/me/my%20$&%20%28caf%C3%A9%29/a.ts) /srv/data/b'],
  [`${INSIDE}le ${INSIDE}.bak /x${INSIDE} https://h${INSIDE}`, undefined],
])('rewrites whole folders in %s', (text, expected = text) => {
  expect(toHost.text(text)).toBe(expected);
});

it('gives the same text however it is cut into pieces', () => {
  const property = fc.property(texts, fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 }), (text, sizes) => {
    const rewrite = toHost.stream();
    let done = '';
    for (let at = 0, count = 0; at < text.length; count++)
      done += rewrite(text.slice(at, (at += sizes[count % sizes.length])));
    expect(done + rewrite('', true)).toBe(toHost.text(text));
  });
  fc.assert(property, { seed: 19, numRuns: 3000 });
});

it('brings any file back to its own path, and maps none that climbs out', () => {
  const names = fc.array(
    fc.string({ unit: 'grapheme', minLength: 1 }).filter((name) => !/\/|^\.\.?$|^data$/.test(name)),
  );
  const property = fc.property(names, (parts) => {
    const file = [HOST, ...parts].join('/');
    expect(toWorkspace.path(file)).toBe([INSIDE, ...parts].join('/'));
    expect(toHost.path(toWorkspace.path(file))).toBe(file);
  });
  fc.assert(property, { seed: 19 });
  expect(toHost.find(`${INSIDE}/../../etc/passwd`)).toBeUndefined();
});

it("moves a mention's range, and leaves a command and the lines of a diff alone", () => {
  const view = new HostView({ toHost, toWorkspace });
  const mention = (folder: string) => {
    const byteRange = { start: 3, end: 3 + Buffer.byteLength(`${folder}/a`) };
    return { params: { input: [{ type: 'text', text: `é ${folder}/a now`, text_elements: [{ byteRange }] }] } };
  };
  expect(view.fromClient(mention(HOST))).toEqual(mention(INSIDE));
  const command = (cwd: string) => ({ params: { item: { type: 'commandExecution', command: `ls ${INSIDE}`, cwd } } });
  expect(view.toClient(command(INSIDE))).toEqual([command(HOST)]);
  const diff = (folder: string) => ({
    method: 'turn/diff/updated',
    params: {
      diff: `diff --git a/${folder}/a b/${folder}/a\n--- a/${folder}/a\n+++ b/${folder}/a\n@@ -1 +1 @@\n--- a/${INSIDE}/a\n`,
    },
  });
  expect(view.toClient(diff(INSIDE))).toEqual([diff(HOST)]);
});
