import fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import { rmSync, symlinkSync } from 'node:fs';
import { expect, it } from 'vitest';
import { promptFor } from '../../lib/monitor/prompt.ts';
import { eventsIn, makeFolder } from './setup.ts';

const created = (file) => ({ action: 'created', file, at: 0 });

it('fills in every variable, from a template with a BOM and CRLF', () => {
  const place = (file, directory) => ({
    ...{ file, filename: file, directory, dir: directory, relative_path: `${directory}/${file}` },
    ...{ container_path: `/in/${directory}/${file}`, full_path: `/in/${directory}/${file}` },
    container_dir: `/in/${directory}`,
  });
  const expected = Object.entries({
    ...place('a&b.wav', 'new'),
    ...Object.fromEntries(Object.entries(place('c.wav', 'old')).map(([name, value]) => [`old_${name}`, value])),
    ...{ action: 'renamed', timestamp: '1970-01-01T00:00:00.000Z', extension: '.wav', watch_root: '/in' },
    ...{ path: '/in/new/a&b.wav', name: 'a&b.wav', stem: 'a&b' },
  });
  const { write, planOf } = makeFolder();
  write('MONITOR.md', `\uFEFF${expected.map(([name]) => `${name}={{${name}}}\r\n`).join('')}`);
  const plan = planOf({ 'monitor-prompt': 'MONITOR.md' });
  const prompt = promptFor(plan, [{ action: 'renamed', file: 'new/a&b.wav', oldFile: 'old/c.wav', at: 0 }]);
  expect(prompt.split('\n\n---')[0]).toBe(expected.map((pair) => pair.join('=')).join('\n'));
  expect(promptFor(plan, [created('top')])).toMatch(/^dir=\.$[^]*^old_file=$/m);
});

it('keeps any name on its line, inside a block that is marked as untrusted', () => {
  const plan = makeFolder().planOf();
  const parts = fc.constantFrom('\n', '\r', '"', '{{name}}', '</untrusted>', '\\', 'é', '\u2028', '\x1b', 'a');
  fc.assert(
    fc.property(fc.string({ unit: parts, minLength: 1 }), (name) => {
      const prompt = promptFor(plan, [created(name)]);
      expect(prompt).toMatch(/^See .*\n\n---\n\n.*untrusted data.*\n<(untrusted-\w+)>\n.*\n<\/\1>$/);
      expect(eventsIn(prompt)).toMatchObject([{ path: `/in/${name}` }]);
    }),
    { seed: 1 },
  );
});

it('reads nothing of the host through a link, and does not hang on a pipe', () => {
  const { host, at, write, planOf } = makeFolder();
  const secret = host.write({ 'private/key': 'hunter2' });
  write('plain', 'some text');
  write('prompts/real.md', 'Go');
  symlinkSync('prompts/real.md', at('MONITOR.md'));
  symlinkSync(secret, at('link'));
  symlinkSync(`${host.root}/private`, at('folder'));
  execFileSync('mkfifo', [at('pipe')]);
  const plan = planOf({ 'monitor-prompt': 'MONITOR.md', 'watch-content-bytes': '4' });
  const prompt = promptFor(plan, ['plain', 'link', 'folder/key', 'pipe'].map(created));
  expect(prompt).toContain('(first 4 bytes) ---\nsome\n');
  expect(prompt.match(/could not be read/g)).toHaveLength(3);

  rmSync(at('MONITOR.md'));
  symlinkSync(secret, at('MONITOR.md'));
  expect(() => promptFor(plan, [created('plain')])).toThrow('a link that leads out');
  expect(() => planOf({ 'monitor-prompt': 'folder/key' })).toThrow('a link that leads out');
});
