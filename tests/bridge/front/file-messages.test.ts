import path from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { changesIn, checkDiff, matchesIn } from '../../../lib/bridge/front/file-messages.ts';

const MATCH = { root: '/work', path: 'a/b', match_type: 'file', file_name: 'b', score: 1, indices: [0] };

it('passes only the known fields of what the client asked about', () => {
  const files = [{ ...MATCH, cwd: '/etc' }, { ...MATCH, root: '/etc' }, { ...MATCH, score: {} }, null];
  expect(matchesIn(['/work'], files)).toEqual([MATCH]);
  expect(changesIn('/work', ['/work', '/work/a', '/worker', 'a', 7])).toEqual(['/work', '/work/a']);
  expect(() => checkDiff({ sha: '--output=x', diff: '' })).toThrow('not a diff');
});

it('passes no path that leads out of the searched or watched folder', () => {
  const part = fc.oneof(fc.constantFrom('', '.', '..', 'work', 'a'), fc.string({ unit: 'grapheme' }));
  const property = fc.property(fc.array(part, { maxLength: 5 }), (parts) => {
    const name = parts.join('/');
    const found = matchesIn(['/work'], [{ ...MATCH, path: name }]).map((match) => match.path);
    for (const passed of [...found, ...changesIn('/work', [name, `/work/${name}`])])
      expect(`${path.resolve('/work', passed)}/`).toMatch(/^\/work\//);
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});
