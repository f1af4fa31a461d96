import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WORK_LIMITS } from '../../lib/git/copy/files.ts';
import { takeWork } from '../../lib/tasks/finish/merge.ts';
import { copyProject, SUBMODULES, warnings } from './copy-project.ts';

describe('a new copy', () => {
  test('starts at a branch, a tag or a branch of a remote, with its tags and no credential', async () => {
    const { sh, start } = copyProject(`git tag -am One v1; git tag light; git branch 'café'
      git remote add origin https://me:secret@example.com/a.git; git update-ref refs/remotes/origin/old HEAD
      echo two > b.txt; save; git tag v2`);
    const first = sh('git rev-parse HEAD~');
    for (const from of ['café', 'v1', 'origin/old']) {
      const copy = await start({ from });
      expect(copy.sh('git rev-parse HEAD; git describe; git tag; git status -sb; git remote get-url origin')).toBe(
        `${first}\nv1\nlight\nv1\n## task/job\nhttps://example.com/a.git`,
      );
    }
    for (const from of ['nothing', '--all', 'HEAD:a.txt', 'v1..v2', ''])
      await expect(start({ from }), from).rejects.toMatchObject({ code: 'no-such-ref' });
    sh('git checkout -q --orphan empty');
    await expect(start()).rejects.toMatchObject({ code: 'no-commit' });
  });

  test('carries uncommitted work, and leaves the checkout and its ignored files alone', async () => {
    const { sh, start, state } = copyProject(`echo gone > gone.txt; save; rm gone.txt; echo key > .env
      echo staged > staged.txt; git add staged.txt; echo 10 >> a.txt; echo new > 'new file'`);
    const before = [state(), sh('cksum .git/index')];
    const { sh: inCopy } = await start({ uncommitted: true });
    expect(inCopy('LC_ALL=C ls -A; tail -n 1 a.txt; git log --format=%s')).toBe(
      '.git\n.gitignore\na.txt\nnew file\nstaged.txt\n10\nChange\nBegin',
    );
    expect([state(), sh('cksum .git/index')]).toEqual(before);
  });

  test("has an uncommitted file only as the repository's filter gives it", async () => {
    const { sh, start } = copyProject(`git config filter.hide.clean rev; git config filter.hide.smudge rev
      echo '*.key filter=hide' > .gitattributes; echo plain > x.key`);
    const copy = await start({ uncommitted: true });
    expect([sh(`git show ${copy.source.start.work}:x.key`), copy.sh('cat x.key')]).toEqual(['nialp', 'plain']);
  });

  test("of a shallow clone's worktree gives its work back after that worktree is gone", async () => {
    const { host, sh, shellIn, start } = copyProject(`echo 2 > b.txt; save; mkdir sub; echo 3 > sub/c.txt; save
      git clone -q --depth 1 "file://$PWD" ../shallow; git -C ../shallow worktree add -q ../side`);
    const copy = await start({ at: `${host.root}/side/sub` });
    expect(copy.sh('git rev-list --count HEAD; git fsck 2>&1')).toBe('1');
    sh('git -C ../shallow worktree remove ../side');
    const { work } = await copy.turn('echo 4 > d.txt; save');
    expect(shellIn(`${host.root}/shallow`)(`git fsck 2>&1; git show ${work}:d.txt`)).toBe('4');
  });
});

describe('saved work', () => {
  test('has commits and files, keeps its id while nothing changes, and is back in a new copy', async () => {
    const { sh, start, state, expectSound } = copyProject();
    const [copy, before] = [await start(), state()];
    const untouched = await copy.turn();
    expect(untouched.work).toBe(untouched.base);
    const saved = await copy.turn('echo b > b.txt; save Own; echo c > c.txt; rm a.txt; echo key > .env');
    expect(sh(`git log --format='%s, %an' ${saved.work}; git ls-tree --name-only ${saved.work}`)).toBe(
      'Do it, Zoë\nOwn, Zoë\nBegin, Dev\n.gitignore\nb.txt\nc.txt',
    );
    expect(await copy.turn()).toEqual(saved);
    const second = await copy.anew();
    expect(second.sh('git log -1 --format=%s; git status -s')).toBe('Own\n D a.txt\n A c.txt');
    expect(await second.turn()).toEqual(saved);
    expect([state(), warnings()]).toEqual([before, '']);
    expectSound();
  });

  const CONFLICT = 'git checkout -qb other; echo x > a.txt; save; git checkout -q task/job; echo y > a.txt; save';
  const BAD_TREE = `tree=$(printf '100644 blob %s\\t.git\\n' $(git rev-parse HEAD:a.txt) | git mktree)
    git update-ref HEAD $(git commit-tree -p HEAD -m Bad $tree)`;
  test.each([
    ['deletes .git', 'rm -rf .git', true],
    ['corrupts objects', 'echo b > b; save; for f in .git/objects/??/*; do rm -f $f; echo x > $f; done', true],
    ['corrupts the index', 'echo x > .git/index', true],
    ['commits a file named .git', BAD_TREE, true],
    ['plants an option in .gitmodules', `printf '[submodule "x"]\\npath = x\\nurl = -x\\n' > .gitmodules`, true],
    ['plants a failing filter', `git config filter.x.required true; echo '* filter=x' > .git/info/attributes`, true],
    ['starts a new history', 'rm -rf .git; git init -q; save', false],
    ['rewrites history and detaches', 'git commit -q --amend -m Other; git checkout -q --detach', false],
    ['leaves a rebase half done', `${CONFLICT}; ! git rebase other; touch .git/index.lock`, false],
    ['leaves a merge half done', `${CONFLICT}; ! git merge other`, false],
  ])('survives a task that %s', async (_, script, isDamaged) => {
    const { sh, start, state, expectSound } = copyProject();
    const [copy, before] = [await start(), state()];
    const { base, work } = await copy.turn(`${script}\necho mine > mine.txt`);
    expect(sh(`git show ${work}:mine.txt; git merge-base ${base} ${work}`)).toBe(`mine\n${base}`);
    const later = await copy.turn('echo more > mine.txt');
    expect(sh(`git show ${later.work}:mine.txt`)).toBe('more');
    expect(warnings().includes('made anew')).toBe(isDamaged);
    expect(warnings().includes('yet to replay')).toBe(script.includes('git rebase'));
    expect(state()).toBe(before);
    expectSound();
  });

  test('has the files of nested repositories, links as links, and no hook or setting', async () => {
    const { host, sh, start, state, expectSound } = copyProject();
    const [copy, before] = [await start(), state()];
    const { work } = await copy.turn(`
      for name in 'né "w"' committed committed/inner; do (git init -q "$name"; cd "$name"; echo x > f; save); done
      git add committed 2>&1; git commit -qm Link; git init -q empty; ln -s /etc/passwd link; echo x > .GIT
      printf '#!/bin/sh\\ntouch ${host.root}/ran' > .git/hooks/reference-transaction; chmod +x .git/hooks/*
      git config core.fsmonitor "$PWD/.git/hooks/reference-transaction"`);
    expect(sh(`git -c core.quotePath=false ls-tree -r --format='%(objectmode) %(path)' ${work} | tail -n +3`)).toBe(
      '100644 committed/f\n100644 committed/inner/f\n120000 link\n100644 "né \\"w\\"/f"',
    );
    expect(warnings()).toMatch(/left out.*\n.*\.GIT/);
    expect([state(), sh('ls ..').includes('ran')]).toEqual([before, false]);
    expectSound();
  });

  test('is refused past its limits, leaves nothing behind, and is taken once it fits', async () => {
    const { sh, start } = copyProject();
    const copy = await start();
    const limits = { ...WORK_LIMITS };
    onTestFinished(() => void Object.assign(WORK_LIMITS, limits));
    const before = sh('find .git | sort');
    await expect(copy.turn('truncate -s 2G big')).rejects.toThrow('adds more than 1 GiB');
    Object.assign(WORK_LIMITS, { bytes: 100_000, files: 20 });
    const undo = 'git reset -q --hard main; git clean -qf';
    for (const script of ['truncate -s 1M big; save', 'head -c 200000 /dev/urandom > big; save'])
      await expect(copy.turn(`${undo}; ${script}`)).rejects.toThrow('adds more than');
    for (const script of ['touch $(seq 30)', 'touch $(seq 30); save'])
      await expect(copy.turn(`${undo}; ${script}`)).rejects.toThrow('more than 20 files');
    expect(sh('find .git | sort')).toBe(before);
    expect(sh(`git show ${(await copy.turn(`${undo}; echo ok > ok`)).work}:ok`)).toBe('ok');
  });

  test.runIf(process.getuid() === 0)('names a full disk, and leaves nothing on it', async ({ skip }) => {
    const { sh, start, expectSound } = copyProject();
    if (sh('mv .git ../git; mkdir .git; mount -t tmpfs -o size=1m full .git 2>&1 || echo refused')) skip();
    try {
      const before = sh('cp -a ../git/. .git; find .git | sort');
      const copy = await start();
      await expect(copy.turn('head -c 2000000 /dev/urandom > big')).rejects.toThrow('a disk is full');
      expect([sh('find .git | sort'), warnings()]).toEqual([before, '']);
      expectSound();
    } finally {
      sh('umount --lazy .git');
    }
  });
});

test('submodules go in at any depth, and their changes come back', async () => {
  const { sh, start } = copyProject(SUBMODULES);
  const copy = await start();
  expect(copy.sh(`cat 'lib dir/deep/d.txt'; git status -s`)).toBe('deep');
  const saved = await copy.turn(`cd 'lib dir'; echo own > l.txt; save; echo changed > deep/d.txt`);
  const second = await copy.anew();
  expect(second.sh(`cat 'lib dir/l.txt' 'lib dir/deep/d.txt'`)).toBe('own\nchanged');
  expect(await second.turn()).toEqual(saved);
  expect(warnings()).toBe('');
  await second.turn('git submodule -q add "$HOME/../deep" added; echo x > added/x');
  expect(warnings()).toContain('added is a submodule');
  await second.turn(`git rm -qf added; rm -rf .git; echo last > 'lib dir/deep/d.txt'`);
  await takeWork(copy.task, copy.source.checkout, 'merge');
  expect(sh(`cat 'lib dir/l.txt' 'lib dir/deep/d.txt'; git status -s`)).toBe('own\nlast');
});

test('large files cross both ways, and only those that the work has', async () => {
  const { sh, start } = copyProject(`git lfs install --local; git lfs track '*.bin'; echo old > one.bin; save
    echo one > one.bin; save`);
  const copy = await start();
  const countObjects = 'find .git/lfs/objects -type f | wc -l';
  expect(copy.sh(`cat one.bin; ${countObjects}`)).toBe('one\n1');
  await copy.turn('echo dropped > two.bin; git add two.bin; echo two > two.bin; save; echo changed > one.bin');
  expect((await copy.anew()).sh('cat one.bin two.bin')).toBe('changed\ntwo');
  await takeWork(copy.task, copy.source.checkout, 'merge');
  expect(sh(`cat one.bin two.bin; git show HEAD:two.bin | head -c 7; ${countObjects}`)).toBe('changed\ntwo\nversion4');
});

test('any name of a file or a folder goes in and comes back, and an ignored file of that name is safe', async () => {
  const parts = [...' \n\t\\"\'$*?[:-#%é\u202e😀'].map((text) => Buffer.from(text));
  const piece = fc.constantFrom(...parts, Buffer.from([0xff]), Buffer.from('a'), Buffer.from('$(id)'));
  const name = fc.array(piece, { minLength: 1, maxLength: 5 }).map((pieces) => Buffer.concat(pieces));
  const names = fc.uniqueArray(name, { minLength: 25, maxLength: 25, selector: (bytes) => bytes.toString('hex') });
  const join = (...words) => Buffer.concat(words.map((word) => Buffer.from(word)));
  const property = fc.asyncProperty(names, async (all) => {
    const { folder, sh, start } = copyProject();
    for (const one of all) writeFileSync(join(folder, '/', one), one);
    sh('save');
    const { site, turn, task, source } = await start();
    for (const one of all) {
      mkdirSync(join(site.top, '/new/', one), { recursive: true });
      writeFileSync(join(site.top, '/new/', one, '/', one), readFileSync(join(site.top, '/', one)));
    }
    await turn('for folder in new/*; do git init -q --template= "./$folder"; done');
    const last = all.find((one) => one.includes(0xff)) ?? all[0];
    mkdirSync(join(folder, '/new/', last), { recursive: true });
    writeFileSync(join(folder, '/new/', last, '/', last), 'ignored');
    sh('echo new > .git/info/exclude');
    await expect(takeWork(task, source.checkout, 'apply')).rejects.toMatchObject({ code: 'file-exists' });
    sh('rm -r new');
    await takeWork(task, source.checkout, 'apply');
    for (const one of all) expect(readFileSync(join(folder, '/new/', one, '/', one))).toEqual(one);
  });
  await fc.assert(property, { seed: 18, numRuns: 2, endOnFailure: true });
});
