import { existsSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { readText, saving, writeAtomically } from '../../lib/system/files.ts';
import { makeHost } from '../support/host.ts';

const failure = (code, text) => expect.objectContaining({ code, message: expect.stringContaining(text) });

test('readText drops a byte order mark and nothing else', () => {
  expect(readText(makeHost().write({ file: '\ufeffé\r\n' }))).toBe('é\r\n');
});

test('readText gives undefined for a file that is not there, and names one that cannot be read', () => {
  const host = makeHost();
  expect(readText(path.join(host.root, 'missing'))).toBeUndefined();
  expect(readText(path.join(host.write({ file: '' }), 'below'))).toBeUndefined();
  expect(() => readText(host.home)).toThrow(failure('unreadable-file', host.home));
});

test('writeAtomically makes a private file in private folders, and replaces it rather than writing into it', () => {
  const folder = path.join(makeHost().root, 'a/b');
  const file = path.join(folder, 'file');
  writeAtomically(file, 'old');
  const before = statSync(file).ino;
  writeAtomically(file, 'new');
  expect(readText(file)).toBe('new');
  expect(statSync(file).ino).not.toBe(before);
  expect([statSync(folder).mode & 0o777, statSync(file).mode & 0o777]).toEqual([0o700, 0o600]);
  expect(readdirSync(folder)).toEqual(['file']);
});

test('a write that fails names the file and leaves no draft', () => {
  const host = makeHost();
  expect(() => writeAtomically(host.codexHome, 'text')).toThrow(failure('unwritable-file', host.codexHome));
  expect(readdirSync(host.home)).toEqual(['.codex']);
});

test.skipIf(!existsSync('/dev/full'))('a full disk is called that', () => {
  const file = path.join(makeHost().root, 'file');
  expect(() => saving(file, () => writeFileSync('/dev/full', 'text'))).toThrow(
    expect.objectContaining({ fix: 'Free some disk space.' }),
  );
});
