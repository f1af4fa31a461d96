import fc from 'fast-check';
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { copyAll } from '../../lib/harness/copy.ts';
import { planImport } from '../../lib/harness/plan.ts';
import { vetEntries } from '../../lib/harness/template.ts';
import { shown } from '../../lib/system/printable.ts';
import { makeHost } from '../support/host.ts';

const admitted = (...names) =>
  vetEntries(names.map((name) => ({ name, kind: 'file', size: 1 }))).taken.map(({ name }) => name);

test('.git is left out in every spelling, and names that only begin like it are not', () => {
  const spellings = [
    '.git',
    'a/.GIT/b',
    '.git. /b',
    'GIT~1/b',
    '.g\u200cit/b',
    '.git::$INDEX_ALLOCATION/b',
    'a\\.git\\b',
  ];
  expect(admitted(...spellings, '.github/b', '.gitignore', 'a.git')).toEqual(['.github/b', '.gitignore', 'a.git']);
});

test('a name that is admitted stays in the project, and is shown on one line', () => {
  const part = fc.oneof(fc.constantFrom('..', '.', '', '.git', 'a\n'), fc.string({ unit: 'binary', maxLength: 4 }));
  const property = fc.property(fc.array(part, { minLength: 1, maxLength: 4 }), (parts) => {
    for (const name of admitted(parts.join('/'))) {
      expect(path.resolve('/project', name)).toBe(`/project/${name}`);
      expect(name.split('/')).not.toContain('.git');
      expect(shown(name)).not.toMatch(/\p{Cc}/u);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each([
  ['5000 files', Array.from({ length: 5001 }, (_, index) => `${index}`)],
  ['32 levels', [`${'a/'.repeat(33)}b`]],
  ['one file on some disks', ['É', 'e\u0301']],
  ['bare git repository', ['a/HEAD', 'a/objects/x', 'a/refs/x']],
])('a template is refused: %s', (message, names) => {
  expect(() => admitted(...names)).toThrow(message);
});

test('a file may be below 32 levels of folders', () => {
  expect(admitted(`${'a/'.repeat(32)}b`)).toHaveLength(1);
});

test('a file that changes while the user is asked is kept, and the files before it are taken back', () => {
  const host = makeHost();
  const project = path.dirname(host.write({ 'project/a': 'mine' }));
  const files = ['a', 'b/c/d', 'e'].map((name) => ({ name, mode: 0o644, bytes: Buffer.from('theirs') }));
  const { steps } = planImport({ files, leftOut: [] }, project);
  host.write({ 'project/e': 'mine' });
  expect(() => copyAll(steps, project)).toThrow('e has changed');
  expect(readdirSync(project).map((name) => [name, readFileSync(path.join(project, name), 'utf8')])).toEqual([
    ['a', 'mine'],
    ['e', 'mine'],
  ]);
});
