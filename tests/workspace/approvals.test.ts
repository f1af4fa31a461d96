import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { approveProject } from '../../lib/runtimes/devcontainer/approval.ts';
import { findProject } from '../../lib/runtimes/devcontainer/project.ts';
import { shown } from '../../lib/system/printable.ts';
import { approvalsInSentence } from '../../lib/workspace/approvals-v1.ts';
import { approvalId } from '../../lib/workspace/approvals.ts';
import {
  recall,
  recallApprovals,
  remember,
  rememberApprovals,
  workspaceStateFolder,
} from '../../lib/workspace/memory.ts';
import { enterHost, UNATTENDED, YES } from '../support/devcontainer.ts';
import { withYes } from '../support/user.ts';

/** What `codex-devpod --yes` of version 0.1.0 wrote for `CONFIG`. */
const WRITTEN_BY_0_1_0 = readFileSync(new URL('workspace-0.1.0.json', import.meta.url), 'utf8');
const CONFIG = {
  initializeCommand: { a: ['sh', 'init.sh'], b: 'true\ntrue' },
  capAdd: ['cap_sys_ptrace'],
  runArgs: ['--made-up', 'mount / from the host', '--env-file', '/srv/a\nb'],
  build: { options: ['--ssh', 'default'] },
  mounts: ['type=bind,src=/srv/made-up/docker.sock,dst=/s', 'type=bind,src=/srv/x from the host,dst=/x'],
  remoteEnv: { A: '${localEnv:ONE}' },
};

const fileOf = (key) => `${workspaceStateFolder(key)}/workspace.json`;
const stored = (key) => JSON.parse(readFileSync(fileOf(key), 'utf8'));
const start = (project, options = UNATTENDED) => withYes(options, (open) => approveProject(project, open, 'start'));

test('what 0.1.0 was allowed is not asked again, and its file stays until an answer changes', async () => {
  const host = enterHost({ ONE: 'made-up-1' });
  const project = await findProject(host.project(CONFIG, { 'init.sh': 'true\n' }));
  host.write({ [fileOf(project.key)]: WRITTEN_BY_0_1_0 });
  expect(await start(project)).toEqual({ ONE: 'made-up-1' });
  expect([host.said(), readFileSync(fileOf(project.key), 'utf8')]).toEqual(['', WRITTEN_BY_0_1_0]);

  host.project({ ...CONFIG, runArgs: [...CONFIG.runArgs, '-v', '/:/root', '-v', '/srv/x:/x'] });
  await expect(start(project)).rejects.toThrow(
    /asks to:\n +- mount \/ from the host\n +- mount \/srv\/x from the host$/,
  );
  await start(project, YES);
  expect(stored(project.key)).toMatchObject({ version: 2 });
  expect(stored(project.key).approved).toContainEqual({ kind: 'mount', path: '/srv/x from the host' });
  expect(await start(project)).toEqual({ ONE: 'made-up-1' });
});

test('a sentence that fits no form is kept, and allows nothing', () => {
  const sentence = "write .git/config and .git/hooks, as its set-up does; this machine's git runs what is in them";
  enterHost().write({ [fileOf('key')]: { version: 1, approved: [sentence], refused: ['TWO'] } });
  expect(recallApprovals('key')({ kind: 'shared-git' })).toBe(false);
  const added = { kind: 'variable', name: 'ONE' };
  rememberApprovals('key', [added, added]);
  expect(stored('key')).toEqual({ version: 2, approved: [{ kind: 'unknown', sentence }, added], refused: ['TWO'] });
});

test('a file without approvals stays readable for 0.1.0, and a newer one is never replaced', () => {
  const host = enterHost();
  remember('key', { name: 'shop' });
  expect(stored('key')).toEqual({ version: 1, name: 'shop' });
  host.write({ [fileOf('key')]: { version: 3 } });
  expect(() => remember('key', { name: 'other' })).toThrow('has format 3');
  expect(stored('key')).toEqual({ version: 3 });
});

test('a command is not allowed by another that only looks the same', async () => {
  const host = enterHost();
  const project = await findProject(host.project({ initializeCommand: String.raw`true #\u{a}false` }));
  await start(project, YES);
  host.project({ initializeCommand: 'true #\nfalse' });
  await expect(start(project)).rejects.toMatchObject({ code: 'not-approved' });
});

test.each([
  { version: 1, approved: [null] },
  { version: 1, approved: 'run with --privileged' },
  { version: 2, approved: ['run with --privileged'] },
  { version: 2, request: null },
  { version: 2, request: { workspace: 1 } },
  { version: 2, managedFolder: [] },
  { version: 2, container: 1 },
  { version: 2, ports: { allowed: [null], refused: [] } },
])('%j is called damaged', (content) => {
  enterHost().write({ [fileOf('key')]: content });
  expect(() => recall('key')).toThrow('workspace.json is damaged');
});

const UNCHECKED = 'with any privileges that it asks for, which could not be checked';
const onHost = ({ kind, path }) =>
  `${kind} ${shown(path)} from the host${path.endsWith('/docker.sock') ? ', which gives control of the container engine' : ''}`;
/** How version 1 worded each kind. This is a stored format: it does not change with `approvalText`. */
const SENTENCES = {
  variable: ({ name }) => `read the host variable ${name}`,
  mount: onHost,
  read: onHost,
  'run-option': ({ option }) => `run with ${shown(option)}`,
  'build-option': ({ option }) => `build with ${shown(option)}`,
  'host-command': ({ command }) => `run on the host: ${shown(command)}`,
  'host-script': ({ file, digest }) => `run the script ${shown(file)} on the host (contents ${digest})`,
  'compose-setting': ({ key, value }) => `use the Compose setting ${key}: ${shown(value)}`,
  'unchecked-compose': ({ digest }) => `start Compose files that could not be checked in full (contents ${digest})`,
  'unchecked-image': ({ name }) => `run the image ${shown(name)} ${UNCHECKED}`,
  'unchecked-feature': ({ name }) => `run the Feature ${shown(name)} ${UNCHECKED}`,
  'unchecked-build': () => `run the image that it builds ${UNCHECKED}`,
  'shared-git': () =>
    "use this machine's .git (--git shared), where it can read credentials, destroy history and make git run commands",
  port: ({ port }) => `publish the port ${port} on the host`,
  'git-credential': ({ key, file }) => `read the git credential ${key} in ${file}`,
  'build-credential': ({ context, key }) =>
    `build from ${shown(context)}, whose .git/config has a credential in ${key}`,
};
const sentenceOf = (approval) => SENTENCES[approval.kind](approval);

test('each sentence gives the record that it was written for, and only records that had that sentence', () => {
  const words = fc.constantFrom(
    ...['mount /', 'read /', 'read the host variable ', 'run with ', 'run on the host: ', ' from the host', ' in /'],
    ...[', which gives control of the container engine', ', whose .git/config has a credential in ', '/docker.sock'],
    ...[' on the host (contents 0123456789abcdef)', ` ${UNCHECKED}`, 'that it builds', ': ', '["a"]', '1', '\\u{41}'],
  );
  const textOf = (...more) =>
    fc.array(fc.oneof(words, fc.string({ maxLength: 4 }), ...more), { maxLength: 4 }).map((parts) => parts.join(''));
  // A text that has both a control character and an escape's own letters is asked about again.
  const text = fc.oneof(
    textOf(fc.string({ unit: 'binary', maxLength: 3 }), fc.constant('\n')),
    textOf(fc.constant('\\u{a}')),
  );
  const path = text.map((rest) => `/${rest}`);
  const value = fc.oneof(text, fc.constant(true), fc.array(text, { maxLength: 1 }), fc.record({ a: text }));
  const digest = fc.constant('00c0ffee00c0ffee');
  const key = fc.constantFrom('remote.origin.url', 'http.extraheader');
  const of = (kinds, fields = {}) => fc.record({ kind: fc.constantFrom(...kinds.split(' ')), ...fields });
  const approvals = fc.oneof(
    of('variable unchecked-image unchecked-feature', { name: text }),
    of('mount read', { path }),
    of('run-option build-option', { option: text }),
    of('host-command', { command: value }),
    of('host-script', { file: text, digest }),
    of('compose-setting', { key: fc.constantFrom('devices', 'driver_opts'), value }),
    of('unchecked-compose', { digest }),
    of('unchecked-build shared-git'),
    of('port', { port: text.map(shown) }),
    of('git-credential', { key: text.map(shown), file: fc.constant('/p/.git/config') }),
    of('git-credential', { key, file: path.map(shown) }),
    of('build-credential', { key: text.map(shown), context: fc.constant('/p') }),
    of('build-credential', { key, context: path }),
  );
  const migrates = (approval) => {
    const sentence = sentenceOf(approval);
    const migrated = JSON.parse(JSON.stringify(approvalsInSentence(sentence)));
    expect(migrated.map(approvalId)).toContain(approvalId(approval));
    expect(new Set(migrated.map(sentenceOf))).toEqual(new Set([sentence]));
  };
  fc.assert(fc.property(approvals, migrates), { seed: 1, numRuns: 3000 });
});
