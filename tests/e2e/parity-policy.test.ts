import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { FileNames, isPlainName } from '../../lib/bridge/front/file-names.ts';
import { POLICY, ruleFor } from '../../lib/bridge/front/policy.ts';
import { CODEX, makeHost } from '../support/host.ts';

it('has a decision for each method of the real Codex, and for no other', async () => {
  const host = makeHost();
  await host.run(CODEX, ['app-server', 'generate-ts', '--experimental', '--out', `${host.root}/types`]);
  const methodsOf = (type) =>
    [...readFileSync(`${host.root}/types/${type}.ts`, 'utf8').matchAll(/"method": "([^"]+)"/g)].map(([, name]) => name);
  expect([...POLICY.keys()].sort()).toEqual(methodsOf('ClientRequest').sort());
  // Notifications pass unseen.
  expect(methodsOf('ClientNotification')).toEqual(['initialized']);
});

it("refuses a newer Codex's methods, but for those about the account and models", () => {
  for (const method of ['fs/next', 'thread/next', 'constructor']) expect(ruleFor(method).kind).toBe('refuse');
  for (const method of ['account/next', 'modelProvider/next']) expect(ruleFor(method).kind).toBe('pass');
});

it('takes no file name that leaves the folder or configures Codex or git', () => {
  const part = fc.oneof(fc.constantFrom('', '.', '..', '.git', '.GIT', '.codex', 'a'), fc.string({ unit: 'grapheme' }));
  const property = fc.property(fc.array(part, { minLength: 1, maxLength: 4 }), (parts) => {
    const name = parts.join('/');
    if (!isPlainName(name)) return;
    expect(path.resolve('/folder', name)).toBe(`/folder/${name}`);
    expect(name).not.toMatch(/(^|\/)\.(git|codex)(\/|$)/i);
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
});

it("follows the workspace's names across runs, and keeps an exported conversation", async () => {
  const folder = `${makeHost().root}/names`;
  mkdirSync(folder);
  const { signal } = new AbortController();
  await new FileNames(folder).show(['a/b/é c.txt', 'swap', '../outside', 'x'.repeat(300)], signal);
  expect(readdirSync(folder, { recursive: true }).sort()).toEqual(['a', 'a/b', 'a/b/é c.txt', 'swap']);
  writeFileSync(`${folder}/export.md`, 'Kept');
  await new FileNames(folder).show(['swap/inside'], signal);
  expect(readdirSync(folder, { recursive: true }).sort()).toEqual(['export.md', 'swap', 'swap/inside']);
});
