import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import {
  ADDRESS_FORMS,
  isAddress,
  requireWorktreeSupport,
  RUNTIME_CHOICES,
  RUNTIMES,
  runsOnHost,
} from '../../lib/runtimes/registry.ts';
import { ROOT } from '../support/host.ts';

const SCHEMES = ADDRESS_FORMS.map((form) => form.split(':')[0]);
const NAMES = [...new Set([...RUNTIMES.map(({ name }) => name), ...RUNTIME_CHOICES, ...SCHEMES])]
  .filter((name) => name !== 'auto')
  .join('|');
/** `local`, `container` and `ssh` are also ordinary words, so they count only beside "runtime" or "engine". */
const OWN_NAMES = NAMES.replaceAll(/\|(local|container|ssh)\b/g, '');
const comparisonOf = (names) =>
  new RegExp(`([!=]==|case) '(${names})'|'(${names})' [!=]==|'(${names})'[^\\]]*\\]\\.includes\\(`);
/** The start of an address or a key, in a string or a regular expression. */
const PREFIX = new RegExp(`['\`^(|](${NAMES})\\)?:(?! )`);
/** The transcriber has a `runtime` setting of its own. */
const EXEMPT = /^lib\/(runtimes\/|engines\/|(cli\/transcriber|transcription)\/|workspace\/keys\.ts)/;

function comparesName(line) {
  if (/^\s*(\/\/|\/?\*)/.test(line)) return false;
  return comparisonOf(/runtime|engine/i.test(line) ? NAMES : OWN_NAMES).test(line) || PREFIX.test(line);
}

test.each([
  ["request.runtime !== 'local'", true],
  ["case 'devpod':", true],
  ["['docker', 'podman'].includes(name)", true],
  ["workspace.startsWith('ssh:')", true],
  ['/^(ssh|devpod):/.test(word)', true],
  ['key === `managed:${folder}`', true],
  ["scope === 'local'", false],
  ["request.runtime === 'auto'", false],
])('%s compares a name: %s', (line, expected) => expect(comparesName(line)).toBe(expected));

test("no code outside lib/runtimes and lib/engines compares a runtime's name", () => {
  const found = ['bin', 'lib', 'mcp']
    .flatMap((folder) => readdirSync(path.join(ROOT, folder), { recursive: true }).map((name) => `${folder}/${name}`))
    .filter((file) => file.endsWith('.ts') && !EXEMPT.test(file))
    .flatMap((file) =>
      readFileSync(path.join(ROOT, file), 'utf8')
        .split('\n')
        .flatMap((line, index) => (comparesName(line) ? `${file}:${index + 1}: ${line.trim()}` : [])),
    );
  expect(found, 'Ask target.abilities, or a function of lib/runtimes/registry.ts').toEqual([]);
});

test('each folder with a runtime.ts is registered', () => {
  const folder = path.join(ROOT, 'lib/runtimes');
  const declared = readdirSync(folder).filter((name) => existsSync(path.join(folder, name, 'runtime.ts')));
  expect(RUNTIMES.map(({ name }) => name).sort()).toEqual(declared.sort());
});

test('the registry loads only declarations, since every command loads it', () => {
  const entry = 'lib/runtimes/registry.ts';
  const options = { bundle: true, write: false, metafile: true, platform: 'node', packages: 'external' } as const;
  const { inputs } = buildSync({
    ...options,
    absWorkingDir: ROOT,
    entryPoints: [entry],
    loader: { '.sh': 'text' },
    logLevel: 'silent',
  }).metafile;
  const loaded = new Set([entry]);
  for (const file of loaded) {
    for (const { path: next, kind } of inputs[file]?.imports ?? [])
      if (kind === 'import-statement' && inputs[next]) loaded.add(next);
  }
  expect([...loaded].filter((file) => !file.endsWith('/runtime.ts')).sort()).toEqual([
    'lib/runtimes/devpod/tools.ts',
    'lib/runtimes/places/traits.ts',
    entry,
    'lib/system/errors.ts',
    'lib/workspace/abilities.ts',
  ]);
});

test('an address is told from a folder and from a prompt', () => {
  expect(['ssh://box', 'DOCKER:app', 'devsy:app', 'ssh://box/my app'].filter((word) => !isAddress(word))).toEqual([]);
  expect(['app', './docker:app', 'ssh:box', 'docker: why is it slow?'].filter(isAddress)).toEqual([]);
});

test('only `local` runs on the host, and only DevPod and Devsy cannot open a worktree', () => {
  expect([undefined, ...RUNTIME_CHOICES].filter(runsOnHost)).toEqual(['local']);
  for (const choice of [undefined, 'auto', 'docker', 'podman', 'container', 'local']) requireWorktreeSupport(choice);
  expect(() => requireWorktreeSupport('devpod')).toThrow("a worktree's DevPod workspace");
  expect(() => requireWorktreeSupport('devsy')).toThrow("a worktree's Devsy workspace");
});
