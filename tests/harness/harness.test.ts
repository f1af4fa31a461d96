import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
} from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { commitAll, git } from '../install/sources.ts';
import { makeHost } from '../support/host.ts';
import { openTerminal } from '../support/terminal.ts';
import { testWith } from '../system/shells.ts';

const OK = { status: 0 };
const failure = (message, status = 1) => ({ status, stderr: expect.stringContaining(message) });

function setUp(templateFiles = {}, projectFiles = {}) {
  const host = makeHost();
  host.write({ 'home/.gitconfig': '[user]\nname = Test\nemail = test@example.invalid\n' });
  const [template, project] = Object.entries({ template: templateFiles, project: projectFiles }).map(
    ([name, files]) => {
      mkdirSync(path.join(host.root, name));
      for (const [file, content] of Object.entries(files)) host.write({ [`${name}/${file}`]: content });
      return path.join(host.root, name);
    },
  );
  return {
    host,
    template,
    project,
    harness: (...args) => host.cli(['harness', ...args], { cwd: project }),
    read: (name) => readFileSync(path.join(project, name), 'utf8'),
    committed: () => git(project, 'show', '-z', '--name-only', '--format=').split('\0').filter(Boolean),
  };
}

test('a git template arrives byte for byte from the ref asked for, and the commit names it', async () => {
  const odd = ['-rf', ':(glob)*', 'a b/é $(x) "q"\\', 'new\nline', 'red\x1b[31m', `${'long'.repeat(50)}/x`];
  const { host, template, project, harness, read, committed } = setUp({
    ...Object.fromEntries(odd.map((name) => [name, name])),
    '.gitattributes': 'crlf text eol=crlf\nhidden export-ignore\n',
    crlf: 'one\n',
    hidden: 'kept',
    empty: '',
    binary: Buffer.from([0xff, 0, 0xfe]),
  });
  host.write({ 'template/run.sh': 'echo' }, 0o755);
  symlinkSync('../home', path.join(template, 'link'));
  commitAll(template);
  git(template, 'tag', '-am', 'One', 'v1');
  const commit = git(template, 'rev-parse', 'HEAD').trim();
  git(template, 'rm', 'hidden');
  git(template, 'commit', '-m', 'Second');

  const { status, stdout } = await harness(`file://${template}#v1`, '--yes');
  expect([status, stdout]).toEqual([0, expect.stringContaining(`#${commit}`)]);
  expect(stdout).toContain('skipped  link (a link)');
  expect(stdout).toContain(String.raw`new\u{a}line`);
  expect([...odd, 'crlf', 'hidden', 'empty'].map(read)).toEqual([...odd, 'one\n', 'kept', '']);
  expect([...readFileSync(path.join(project, 'binary'))]).toEqual([0xff, 0, 0xfe]);
  expect(['run.sh', 'crlf'].map((name) => statSync(path.join(project, name)).mode & 0o100)).toEqual([0o100, 0]);
  expect(committed()).toEqual([...odd, '.gitattributes', 'binary', 'crlf', 'empty', 'hidden', 'run.sh'].sort());
  expect(git(project, 'log', '--format=%b')).toContain(commit);
  expect(await harness(`${template}#${commit}`)).toMatchObject({
    ...OK,
    stdout: expect.stringContaining('Nothing to'),
  });
  expect(await harness(`${template}#v9`)).toMatchObject(failure('no branch or tag v9'));
  expect(readdirSync(path.join(host.home, '.cache/codex-devpod/drafts'))).toEqual([]);
});

test('a commit with names that git itself would not write gives only its plain files', async () => {
  const { host, template, project, harness } = setUp({ plain: 'x' });
  commitAll(template);
  const folder = `040000 tree ${git(template, 'rev-parse', 'HEAD^{tree}').trim()}`;
  const input = `${git(template, 'ls-tree', 'HEAD')}${folder}\t.GIT\n${folder}\t..\n`;
  const tree = (await host.run('git', ['mktree'], { cwd: template, input })).stdout.trim();
  git(template, 'tag', 'odd', git(template, 'commit-tree', '-m', 'Odd', tree).trim());
  expect(await harness(`${template}#odd`, '--yes')).toMatchObject(OK);
  expect([readdirSync(project), existsSync(`${host.root}/plain`)]).toEqual([['.git', 'plain'], false]);
});

test('--yes replaces only what is committed and commits only what it copied; --overwrite keeps a copy', async () => {
  const theirs = Object.fromEntries(
    ['clean', 'edited', 'hidden', 'staged', 'new', '.env'].map((name) => [name, 'theirs']),
  );
  const mine = { clean: 'a', edited: 'a', hidden: 'a', staged: 'a', other: 'a', '.gitignore': '.env' };
  const { host, template, project, harness, read, committed } = setUp(theirs, mine);
  commitAll(project);
  git(project, 'update-index', '--assume-unchanged', 'hidden');
  for (const name of ['edited', 'hidden', 'staged', 'other']) host.write({ [`project/${name}`]: 'mine' });
  git(project, 'add', 'staged', 'other');
  const before = git(project, 'status', '--short');

  expect(await harness(template)).toMatchObject({
    ...failure('Add --yes'),
    stdout: expect.stringContaining('differs  clean'),
  });
  expect(await harness(template, '--yes')).toMatchObject(OK);
  expect(['clean', '.env', 'edited', 'hidden', 'staged'].map(read)).toEqual([
    'theirs',
    'theirs',
    'mine',
    'mine',
    'mine',
  ]);
  expect([committed(), git(project, 'status', '--short')]).toEqual([['clean', 'new'], before]);

  const { stderr } = await harness(template, '--yes', '--overwrite');
  expect([read('edited'), read('staged'), git(project, 'show', ':staged')]).toEqual(['theirs', 'theirs', 'mine']);
  expect(readFileSync(`${/saved in (.*)\.$/m.exec(stderr)[1]}/edited`, 'utf8')).toBe('mine');
});

test('in a folder of a repository it commits there, and a commit that fails leaves the index alone', async () => {
  const { host, template, project, harness } = setUp({ a: 'theirs', b: 'new' }, { 'app/a': 'mine' });
  commitAll(project);
  expect(await harness(template, '--yes', '-w', 'app')).toMatchObject(OK);
  expect(git(project, 'show', '--name-status', '--format=')).toBe('M\tapp/a\nA\tapp/b\n');
  host.write({ 'home/.gitconfig': '[user]\nuseConfigOnly = true\n' });
  expect(await harness(template, '--yes')).toMatchObject(failure('The files were copied'));
  expect(git(project, 'status', '--short')).toBe('?? a\n?? b\n');
});

test('nothing is run, no link is followed on either side, and no .git or ignored file is copied', async () => {
  const { host, template, project, harness, committed } = setUp(
    { '.gitattributes': '* filter=mark', '.gitignore': '.env', '.env': 'secret', 'out/x': 'x', note: 'x', folder: 'x' },
    { 'folder/mine': 'mine' },
  );
  const mark = host.write({ 'template/hooks/pre-commit': `#!/bin/sh\ntouch ${host.root}/ran\n` }, 0o755);
  const outside = host.write({ 'outside/file': 'untouched' });
  for (const folder of [template, project]) {
    commitAll(folder);
    for (const key of ['core.fsmonitor', 'filter.mark.clean']) git(folder, 'config', key, mark);
    git(folder, 'config', 'core.hooksPath', 'hooks');
  }
  symlinkSync(outside, path.join(template, 'leak'));
  symlinkSync(outside, path.join(project, 'note'));
  symlinkSync(path.dirname(outside), path.join(project, 'out'));

  const { status, stdout } = await harness(template, '--yes', '--overwrite');
  expect([status, stdout.match(/(?<=skipped {2}).*/g)]).toEqual([
    0,
    ['leak (a link)', 'folder (your folder is not a file)', 'note (your note is a link)', 'out/x (your out is a link)'],
  ]);
  expect([`${host.root}/ran`, `${project}/.env`, `${project}/leak`].filter(existsSync)).toEqual([]);
  expect([readdirSync(path.dirname(outside)), readFileSync(outside, 'utf8')]).toEqual([['file'], 'untouched']);
  expect(committed()).toEqual(['.gitattributes', '.gitignore', 'hooks/pre-commit']);
});

test('with no source it adds the missing starters; the setting names a default template', async () => {
  const { host, template, project, harness, read, committed } = setUp(
    { private: 'x', '.Git/config': 'x' },
    { 'AGENTS.md': 'mine' },
  );
  expect(await harness('--yes', '--overwrite')).toMatchObject(OK);
  expect([read('AGENTS.md'), committed()]).toEqual(['mine', ['docs/PLANS.md']]);
  chmodSync(path.join(template, 'private'), 0o4700);
  host.write({ 'home/.config/codex-devpod/config.toml': 'harness-source = "~/../template"' });
  expect((await harness('--yes')).stdout).toContain(".Git/config (git's own files)");
  expect(statSync(path.join(project, 'private')).mode & 0o7777).toBe(0o700);
});

test('a bad source or place is named, without its password, and changes nothing', async () => {
  const { host, template, project, harness } = setUp({ huge: '' });
  truncateSync(path.join(template, 'huge'), 101e6);
  expect(await harness(template, '--yes')).toMatchObject(failure('more than 100 MB'));
  expect(await harness('typo', '--yes')).toMatchObject(failure('no folder at typo'));
  const { status, stderr } = await harness(`file://me:hunter2@${host.root}/none`, '--yes');
  expect([status, stderr]).toEqual([1, expect.stringContaining('Cannot read file://')]);
  expect(stderr).not.toContain('hunter2');
  expect(await host.cli(['harness', '--yes'], { cwd: host.home })).toMatchObject(failure("not a project's folder", 2));
  expect(readdirSync(project)).toEqual([]);
});

testWith('tmux')('on a terminal it asks about each file that differs, and skips none', async () => {
  const { host, template, project, read, committed } = setUp(
    { a: 'theirs', b: 'theirs', c: 'theirs', same: 'same', 'AGENTS.md': 'theirs' },
    { a: 'mine', b: 'mine', same: 'same' },
  );
  const terminal = openTerminal(host, { cwd: project });
  terminal.start('harness', template);
  const answers = {
    'Import this': 'Enter',
    'Replace a?': 'Enter',
    'Replace b?': 'y',
    'Add docs/PLANS.md': 'Enter',
    'git init': 'Enter',
    'Commit 4 files': 'Enter',
  };
  for (const [question, key] of Object.entries(answers)) {
    await terminal.waitFor(question);
    terminal.press(key);
  }
  expect(await terminal.status()).toBe(0);
  expect(['a', 'b', 'c', 'AGENTS.md'].map(read)).toEqual(['mine', 'theirs', 'theirs', 'theirs']);
  expect(committed()).toEqual(['AGENTS.md', 'b', 'c', 'docs/PLANS.md']);
});
