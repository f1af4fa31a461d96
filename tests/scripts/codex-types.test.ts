import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { generateCodexTypes } from '../../scripts/codex-types.js';

function generate() {
  const folder = mkdtempSync(path.join(tmpdir(), 'codex-devpod-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  generateCodexTypes(folder);
  return folder;
}

it('pairs each method with its response', () => {
  const results = readFileSync(path.join(generate(), 'Results.d.ts'), 'utf8');
  expect(results).toMatch(/'thread\/name\/set': .*\.ThreadSetNameResponse;/);
  expect(results).toMatch(/'configRequirements\/read': .*\.ConfigRequirementsReadResponse;/);
  expect(results).toMatch(/'item\/tool\/call': .*\.DynamicToolCallResponse;/);
  // A method that a new Codex adds to this list may need a line in IRREGULAR_RESPONSES.
  expect(results.match(/[\w/]+(?=': unknown)/g)).toEqual(['modelProvider/default/set']);
});

it('generates again only for another version of Codex', () => {
  const folder = generate();
  const [marker, stamp] = ['marker', 'stamp'].map((name) => path.join(folder, name));
  writeFileSync(marker, '');
  generateCodexTypes(folder);
  expect(existsSync(marker)).toBe(true);
  writeFileSync(stamp, readFileSync(stamp, 'utf8').replace(/^\S+/, '0.1.0'));
  generateCodexTypes(folder);
  expect(existsSync(marker)).toBe(false);
});
