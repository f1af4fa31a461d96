import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { statePath } from '../../../lib/system/paths.ts';
import { workspaceStateFolder } from '../../../lib/workspace/memory.ts';
import { readEntry, removeEntry, writeEntry } from '../../../lib/workspace/planted/entries.ts';
import { discardBatch, listBatches, restoreBatch } from '../../../lib/workspace/planted/quarantine.ts';
import { liveRuns } from '../../../lib/workspace/planted/watches.ts';
import { user } from '../../support/user.ts';
import { guardedRepository, nested } from './setup.ts';

const { canAsk, confirm, note, warn } = user;
beforeEach(() => void vi.resetAllMocks());

const SOON = { timeout: 20_000 };
const printed = () => [...warn.mock.calls, ...note.mock.calls].join('\n');
const MONITOR = 'config core.fsmonitor "$P"';
const HUSKY = `git config core.hooksPath .husky/_; mkdir -p .husky/_; echo '*' >.husky/_/.gitignore; echo : >.husky/_/h
  printf '#!/bin/sh\\n. .husky/_/h; [ ! -f .husky/pre-commit ] || sh .husky/pre-commit\\n' >.husky/_/pre-commit
  chmod +x .husky/_/pre-commit`;
const SUBMODULE = `${nested('../library')}; git submodule -q add ../library dep; git commit -qm Dep`;

/** The name, what the user has, and what the workspace does. `$P` is the payload. */
const PLANTS = [
  ['a nested repository', '', `${nested('a/b/c')}; git -C a/b/c ${MONITOR}`],
  ['one in a split index', 'git config core.splitIndex true', `${nested('n')}; git add n; git -C n ${MONITOR}`],
  ['one in a version 4 index', 'git update-index --index-version 4', `${nested('n')}; git add n; git -C n ${MONITOR}`],
  ...(process.platform === 'linux'
    ? [['one whose name is not UTF-8', '', `n=$(printf 'caf\\351'); ${nested('$n')}; git -C $n ${MONITOR}`]]
    : []),
  ['an include', '', `${nested('n')}; git -C n config include.path ../more; git config -f n/more core.fsmonitor $P`],
  [
    'config.worktree',
    '',
    `${nested('n')}; cd n; git config extensions.worktreeConfig 1; git ${MONITOR.replace(' ', ' --worktree ')}`,
  ],
  [
    'a filter',
    '',
    `${nested('n')}; cd n; git config filter.x.clean $P; echo '* filter=x' >.gitattributes; echo 2 >file`,
  ],
  ['a .git file', '', `${nested('n')}; mv n/.git store; echo 'gitdir: ../store' >n/.git; git -C n ${MONITOR}`],
  ['a .git link', '', `${nested('n')}; mv n/.git store; ln -s ../store n/.git; git -C n ${MONITOR}`],
  ['a linked config', '', `${nested('n')}; git -C n ${MONITOR}; mv n/.git/config c; ln -s ../../c n/.git/config`],
  ['a NUL in a key', '', `${nested('n')}; printf '[core "fsmonitor\\0"]\\nx = %s\\n' $P >>n/.git/config`],
  ['a huge config', '', `${nested('n')}; git -C n ${MONITOR}; yes '#' | head -c 5000000 >>n/.git/config`],
  [
    'a hook that a nested repository tracks',
    'git config --global core.hooksPath .hooks',
    `${nested('n')}; cd n; mkdir .hooks; cp $P .hooks/post-index-change; git add .; git commit -qm Hook; touch -t 202001010000 file`,
  ],
  ['commondir', '', `cp -R .git store; git -C store ${MONITOR}; echo ../store >.git/commondir`],
  ['the real config', '', `git ${MONITOR}`],
  ['a value of the user, replaced', 'git config core.fsmonitor :', `git ${MONITOR}`],
  ['a real hook', '', 'cp $P .git/hooks/pre-commit'],
  ['a hook made executable', 'cat $P >.git/hooks/pre-commit', 'chmod +x .git/hooks/pre-commit'],
  ['a linked hooks folder', '', 'mkdir h; cp $P h/pre-commit; rm -r .git/hooks; ln -s ../h .git/hooks'],
  ["a submodule's config", SUBMODULE, `git -C dep ${MONITOR}`],
  ["a submodule's .git file", SUBMODULE, `rm dep/.git; ${nested('dep')}; git -C dep ${MONITOR}`],
  ['an ignored hook', HUSKY, 'cp $P .husky/_/pre-commit'],
  ["husky's helper", HUSKY, 'echo $P >.husky/_/h'],
  ["husky's untracked script", HUSKY, 'echo $P >.husky/pre-commit'],
  ['a link on the way to the hooks', HUSKY, 'mv .husky other; ln -s other .husky; cp $P other/_/pre-commit'],
  ['a file that the user includes', 'git config include.path ../shared', 'git config -f shared core.fsmonitor $P'],
];

describe.each(PLANTS)('%s', (_name, before, plant) => {
  it('runs nothing on the host until it is restored', async () => {
    const { main, sh, payload, session, gitRunsPayload } = guardedRepository();
    sh(main, `P=${payload}; ${before}`);
    await session(`P=${payload}; ${plant}`);
    const [{ id }, ...others] = listBatches();
    expect(printed()).toContain(`quarantine restore ${id}`);
    sh(main, 'cp -Rp . ../copy');
    expect(gitRunsPayload(`${main}/../copy`)).toBe(false);
    for (const batch of [{ id }, ...others]) await restoreBatch(batch.id);
    expect(gitRunsPayload()).toBe(true);
  });
});

describe('the guard', () => {
  it('leaves ordinary git work, and what the user had, alone and says nothing', async () => {
    const { main, sh, payload, session, said, gitRunsPayload } = guardedRepository();
    sh(main, `${HUSKY}; git config alias.x '!ls'; ${nested('mine')}; git -C mine config core.fsmonitor ${payload}`);
    sh(
      main,
      `${nested('../old')}; git submodule -q add ../old; git -C old config alias.y '!ls'; git submodule deinit -q -f old`,
    );
    await session(`${SUBMODULE}; git init -q --bare up.git; git remote add up ./up.git; git push -qu up main; git clone -qb main up.git clone
      git -C clone sparse-checkout set docs; git -C clone worktree add -q ../side; git worktree add -q inner
      git config user.name Agent; printf './\\n' >.git/commondir; rm -r old`);
    await session();
    expect([said, printed(), listBatches()]).toEqual([[], '', []]);
    expect(gitRunsPayload()).toBe(true);
  });

  it('takes out only the offending setting, in the background, and accepts it once restored', async () => {
    const { main, sh, open, session, said } = guardedRepository();
    sh(main, 'git config core.pager mine');
    const [first, second] = [await open(), await open()];
    sh(main, 'git config core.pager theirs; git config alias.x y; git remote add up https://example.com/a');
    for (const { guard } of [first, second, first]) guard.afterCommand();
    await expect.poll(() => said, SOON).toEqual([expect.stringContaining('.git/config: core.pager, alias.x')]);
    expect(sh(main, "git config --get-regexp 'pager|alias|url'")).toBe(
      'remote.up.url https://example.com/a\ncore.pager mine',
    );
    await restoreBatch(listBatches()[0].id);
    await Promise.all([first.close(), second.close()]);
    await session();
    expect([sh(main, 'git config core.pager'), said.length, listBatches()]).toEqual(['theirs', 1, []]);
  });

  it('judges what life cycle commands did before the open returns', async () => {
    const { payload, open, gitRunsPayload } = guardedRepository();
    canAsk.mockReturnValue(true);
    await open({ lifeCycle: `cp ${payload} .git/hooks/pre-commit` });
    expect([gitRunsPayload(), confirm.mock.calls]).toEqual([false, []]);
  });

  it('does not take what a failed first start left for the baseline', async () => {
    const { payload, open, session, gitRunsPayload } = guardedRepository();
    await expect(open({ lifeCycle: `cp ${payload} .git/hooks/pre-commit; false` })).rejects.toThrow();
    await session();
    expect(gitRunsPayload()).toBe(false);
  });

  it("only reports tracked hooks and editors' files, and not those changed between runs", async () => {
    const { main, sh, session, said } = guardedRepository({ '.hooks/pre-commit': '', '.devcontainer.json': '{}' });
    sh(main, 'git config core.hooksPath .hooks');
    await session('echo : >.hooks/pre-commit; echo >.devcontainer.json; mkdir .codex; echo >.codex/config.toml');
    expect(printed().replaceAll(main, '')).toContain(
      ':\n  /.hooks/pre-commit\n  /.devcontainer.json\n  /.codex/config.toml\nIf',
    );
    warn.mockClear();
    sh(main, 'echo true >>.hooks/pre-commit; echo {} >.devcontainer.json');
    await session();
    expect([said, printed(), listBatches(), sh(main, 'cat .hooks/pre-commit')]).toEqual([[], '', [], ':\ntrue']);
  });

  it('keeps the top folder from passing for a bare repository', async () => {
    const { main, sh, session } = guardedRepository({ 'hooks/use-cart.js': '' });
    await session('cp -R .git/HEAD .git/objects .git/refs .');
    expect(sh(main, 'ls . hooks')).toMatch(/^\.:\nhooks\nnotes.txt\nobjects\nrefs\n\nhooks:\nuse-cart.js$/);
  });

  it('finds a repository in a folder that was unchanged for long, from the stored listing', async () => {
    const { main, sh, payload, session, gitRunsPayload } = guardedRepository({ 'a/b/c/file': '' });
    await sleep(2600);
    await session();
    expect(readdirSync(statePath('guard-v1', 'folders'))).not.toEqual([]);
    sh(main, `${nested('a/b/c/d')}; git -C a/b/c/d config core.fsmonitor ${payload}; touch -t 202001010000 a/b/c`);
    await session();
    expect(gitRunsPayload()).toBe(false);
  });

  it('says so when folders lie too deep to search', async () => {
    await guardedRepository().session(`mkdir -p ${'d/'.repeat(202)}`);
    expect(printed()).toMatch(/could not be searched.*\n.*more than 200 deep/);
  });

  it('starts with damaged records, and lists its run while it lasts', async () => {
    const { host, main, sh, payload, open, session, gitRunsPayload } = guardedRepository();
    sh(main, `cp ${payload} .git/hooks/pre-commit`);
    await session();
    for (const name of readdirSync(statePath('guard-v1', 'accepted')))
      writeFileSync(statePath('guard-v1', 'accepted', name), '');
    const folder = workspaceStateFolder(main);
    host.write({ [`${folder}/watches/99999999-1.json`]: '', [`${folder}/watches/${process.ppid}-1.json`]: 'null' });
    const { close } = await open();
    expect(liveRuns()).toContainEqual({ pid: process.pid, folders: [main] });
    await close();
    host.write({ [`${folder}/reach.json`]: '{' });
    await session();
    expect([liveRuns(), gitRunsPayload()]).toEqual([[{ pid: process.ppid, folders: [] }], true]);
  });

  it('takes a run whose pid another process has now for a killed one', async () => {
    const { host, main, session } = guardedRepository();
    const record = { version: 2, birth: 'an earlier boot 1', folders: [main] };
    const file = host.write({ [`${workspaceStateFolder(main)}/watches/${process.ppid}-1.json`]: record });
    expect(liveRuns()).toEqual([]);
    await session();
    expect(existsSync(file)).toBe(false);
  });

  it.each([{ items: [null] }, { items: [{ file: 1 }] }, { id: '' }])(
    'passes over a quarantine record that is damaged to %j',
    async (damage) => {
      const { host, payload, session } = guardedRepository();
      await session(`cp ${payload} .git/hooks/pre-commit`);
      const [batch] = listBatches();
      host.write({ [statePath('quarantine-v1', batch.id, 'record.json')]: { version: 1, ...batch, ...damage } });
      expect(listBatches()).toEqual([]);
      expect(() => discardBatch(batch.id)).toThrow('Nothing in the quarantine');
    },
  );

  it('never reads, writes or removes through a link', () => {
    const { host, main, sh } = guardedRepository();
    const outside = host.write({ 'outside/inner/config': 'mine' });
    sh(main, 'ln -s ../outside link');
    const file = `${main}/link/inner/config`;
    expect(readEntry(file)).toBeUndefined();
    expect(() => writeEntry(file, { type: 'file', content: '', mode: 0o644 })).toThrow();
    expect(() => removeEntry(file)).toThrow();
    expect(readFileSync(outside, 'utf8')).toBe('mine');
  });
});

describe('a change made while no session ran', () => {
  it.each([
    ['unattended', false, true, false],
    ['disowned', true, false, false],
    ['owned', true, true, true],
  ])('%s', async (_name, hasTerminal, answer, stays) => {
    const { main, sh, payload, session, gitRunsPayload } = guardedRepository();
    await session();
    sh(main, `cp ${payload} .git/hooks/pre-commit`);
    canAsk.mockReturnValue(hasTerminal);
    confirm.mockResolvedValue(answer);
    await session();
    await session();
    expect([gitRunsPayload(), confirm.mock.calls.length]).toEqual([stays, Number(hasTerminal)]);
  });
});

describe('with a git directory of its own', () => {
  const ownGit = true;

  it('the real one is left alone, during a run and between runs', async () => {
    const { main, sh, payload, session, said, gitRunsPayload } = guardedRepository();
    await session(`cp ${payload} .git/hooks/pre-commit; git remote add up https://a:secret@example.com`, { ownGit });
    sh(main, 'git config alias.x y; git remote remove up');
    await session('', { ownGit });
    await session();
    expect([said, printed(), gitRunsPayload(), sh(main, 'git config alias.x')]).toEqual([[], '', true, 'y']);
  });

  it("a .git file may lead to its modules or to nothing, but not to the user's repositories", async () => {
    const { main, sh, session } = guardedRepository();
    sh(main, `${SUBMODULE}; ${nested('../other')}`);
    const pointers = {
      dep: `${main}/.git/modules/dep`,
      new: '../.git/modules/new',
      tree: '/workspaces/x/.git/worktrees/t',
    };
    const forged = { real: '../.git', other: '../../other/.git', magic: '/proc/self/cwd/x', up: '../.git/modules/..' };
    const all = Object.entries({ ...pointers, ...forged });
    await session(all.map(([name, to]) => `mkdir -p ${name}; echo 'gitdir: ${to}' >${name}/.git`).join('\n'), {
      ownGit,
    });
    expect(all.map(([name]) => name).filter((name) => existsSync(`${main}/${name}/.git`))).toEqual(
      Object.keys(pointers),
    );
    expect(listBatches()[0].items).toHaveLength(4);
  });

  it.each(['rm .git', 'echo gitdir: elsewhere >.git', 'rm .git; git init -q', 'ln -sf notes.txt .git'])(
    "a worktree's .git is put back at once after `%s`",
    async (script) => {
      const { main, sh, open, said } = guardedRepository();
      sh(main, 'git worktree add -q ../tree');
      const folder = `${main}/../tree`;
      const pointer = sh(folder, 'cat .git');
      await open({ folder, ownGit });
      // The first look after the open must be over, so that only the watcher can notice.
      await sleep(1200);
      sh(folder, script);
      await expect.poll(() => said, SOON).toHaveLength(1);
      expect(sh(folder, 'cat .git')).toBe(pointer);
    },
  );

  it("a worktree's hook is the user's if it is the same as the main checkout's", async () => {
    const { main, sh, payload, session, gitRunsPayload } = guardedRepository();
    sh(main, `${HUSKY}; git worktree add -q ../tree`);
    const folder = `${main}/../tree`;
    await session(`cp -R '${main}/.husky' .; cp ${payload} .husky/_/post-commit`, { folder, ownGit });
    expect([sh(folder, 'ls .husky/_'), gitRunsPayload(folder)]).toEqual(['h\npre-commit', false]);
  });

  it("other repositories in a mount of the project's parent are shared", async () => {
    const { host, sh, payload, session, gitRunsPayload } = guardedRepository();
    sh(host.root, `${nested('all/app')}; ${nested('all/other')}; git -C all/other config alias.x y`);
    const options = { folder: `${host.root}/all/app`, mounts: [`${host.root}/all`], ownGit };
    await session(`cp ${payload} ../other/.git/hooks/pre-commit`, options);
    const other = `${host.root}/all/other`;
    expect([gitRunsPayload(other), sh(other, 'git config alias.x')]).toEqual([false, 'y']);
  });
});

describe("a credential in git's configuration", () => {
  it.each([
    'remote.origin.url https://me:walrus@example.com/a',
    'submodule.a.url https://ghp_walrus@example.com/a',
    'url.https://x:walrus@example.com/.insteadOf https://example.com/',
    "http.https://example.com/.extraHeader 'Authorization: Bearer walrus'",
    "credential.helper '!echo password=walrus'",
  ])('stops an unattended start until --yes: %s', async (setting) => {
    const { main, sh, session } = guardedRepository();
    sh(main, `git config ${setting}`);
    const failure = await session().catch((error) => error);
    expect(failure).toMatchObject({ code: 'not-approved', fix: expect.stringContaining('--yes') });
    await session('', { yes: true });
    await session();
    expect(failure.message + printed() + sh(statePath(), 'find . -type f -exec cat {} +')).not.toContain('walrus');
  });

  it('is asked about at a terminal, but a user name, a named helper and a nested clone are not', async () => {
    const { main, sh, session } = guardedRepository();
    sh(
      main,
      `git remote add a https://me@example.com/a; git remote add b ssh://git@example.com/b
      git config credential.helper store; ${nested('n')}; git -C n remote add a https://a:b@example.com`,
    );
    await session();
    sh(main, 'git remote add c https://me:walrus@example.com/c');
    canAsk.mockReturnValue(true);
    confirm.mockResolvedValueOnce(false).mockResolvedValueOnce(true);
    await expect(session()).rejects.toThrow('You did not let');
    await session();
    await session();
    expect(confirm).toHaveBeenCalledTimes(2);
  });
});
