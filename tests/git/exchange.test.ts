import { existsSync, readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { GitExchange } from '../../lib/git/exchange/exchange.ts';
import { withoutCredentials } from '../../lib/git/exchange/settings.ts';
import { localLink } from '../../lib/link/local-link.ts';
import { commit, enterGitHost, makeTwin, STATE } from './twin.ts';

const FIRST = commit('first');
const keptSubjects = `git for-each-ref --format='%(subject)' refs/codex-devpod`;

describe('taking turns', () => {
  it('crosses names that are not UTF-8, quotes, links and modes as they are', async () => {
    const { agent, user, agree, kept } = await makeTwin(FIRST);
    agent(`odd=$(printf 'caf\\351'); git switch -qc "it's/$odd\\$(x)"; echo >"$odd"; echo >'a "b"
c'; ln -s first link; chmod +x first; git add -A; git stash push -qm "\\"$odd' %s"; git stash apply -q --index`);
    await agree();
    expect(user('git diff-files --name-only; git stash list --format=%gs')).toBe(`On it's/caf\xe9$(x): "caf\xe9' %s`);
    expect(kept).toEqual([]);
  });

  it('starts from a repository with no commit', async () => {
    const { agent, user, agree } = await makeTwin();
    agent('echo a >a; git add a');
    await agree();
    expect(user('git status --short')).toBe('A  a');
    user('git commit -qm a');
    await agree();
  });

  it('works with SHA-256', async () => {
    const { agent, user, agree } = await makeTwin(FIRST, { init: 'git init -qb main --object-format=sha256' });
    agent(commit('second'));
    await agree();
    expect(user('git rev-parse HEAD')).toHaveLength(64);
  });

  it("keeps the user's flags on entries that the agent does not touch", async () => {
    const { agent, user, agree } = await makeTwin(`${FIRST}; git update-index --assume-unchanged first --split-index`);
    agent(commit('second'));
    await agree();
    expect(user('git ls-files -v')).toBe('h first\nH second');
  });

  it('crosses a sparse checkout both ways', async () => {
    const { agent, user, agree } = await makeTwin(`mkdir a b; echo >a/x; echo >b/y; git add -A; ${FIRST}`);
    agent('git sparse-checkout set --cone a');
    await agree();
    expect(user('git status --short; git sparse-checkout list; ls')).toBe('a\na\nfirst');
    user('git sparse-checkout disable');
    await agree();
    expect(agent('git status --short; git ls-files -t b')).toBe('H b/y');
  });

  it.each(['--depth 1', '--filter=blob:none'])('works in a clone with %s, which then fetches more', async (option) => {
    const host = enterGitHost();
    host.sh('up', `git init -qb main; git config uploadpack.allowFilter true; ${commit('a')}; ${commit('b')}`);
    const init = `git clone -q ${option} "file://${host.root}/up" .`;
    const { agent, user, agree } = await makeTwin('', { host, init });
    host.sh('up', `git switch -qc other main~; ${commit('c')}; git rm -q c; ${commit('d')}; ${commit('e')}`);
    agent(`${commit('mine')}; git fetch -q ${option} origin other:other`);
    await agree();
    expect(user('git log -1 --format=%s other; git log -1 --format=%s')).toBe('e\nmine');
  });

  it("outlasts the host's gc, though the host no longer has what the agent builds on", async () => {
    const { agent, user, agree } = await makeTwin(`${FIRST}; git switch -qc old; ${commit('old')}; git switch -q main`);
    agent('git branch new "$(git commit-tree -p old -m new old^{tree})"');
    user('git branch -qD old; git reflog expire --expire=now --all; git gc -q --prune=now');
    await agree();
    expect(user('git log --format=%s new')).toBe('new\nold\nfirst');
  });

  it('fills a workspace that shares nothing with the host, over any Link', async () => {
    const host = enterGitHost();
    host.sh('here', `git init -qb main; ${FIRST}; git tag -am v1 v1; mkdir ../there`);
    const at = (name) => ({
      gitDir: `${host.root}/${name}/.git`,
      common: `${host.root}/${name}/.git`,
      workTree: `${host.root}/${name}`,
    });
    const options = { folder: `${host.root}/records`, host: at('here'), workspace: at('there') };
    const exchange = new GitExchange({ ...options, link: () => localLink(), onKept: expect.unreachable });
    await exchange.run();
    host.sh('there', `git checkout -q .; git switch -qc task; ${commit('work')}`);
    await exchange.run().finally(() => exchange.close());
    expect(host.sh('here', STATE)).toBe(host.sh('there', STATE));
    expect(host.sh('here', 'git log --format=%s task')).toBe('work\nfirst');
  });
});

describe('what the workspace gets', () => {
  it('is the remotes without their credentials, and no setting that may hold one', async () => {
    const { agent, user, exchange, gitDir } = await makeTwin(`${FIRST}
      git remote add origin https://me:SECRET@example.com/a.git; git config http.extraHeader 'Authorization: SECRET'
      git config url.https://SECRET@example.com/.insteadOf x:; git config credential.helper '!echo SECRET'
      git config branch.main.remote https://SECRET@example.com/b.git; git config branch.main.merge refs/heads/b
      git config filter.crypt.clean 'crypt --key SECRET'; echo private >>.git/info/exclude; echo 'x filter=crypt' >.git/info/attributes
      printf '#!/bin/sh\\necho hooked >&2' >.git/hooks/post-commit; chmod +x .git/hooks/post-commit`);
    user('git remote add later ssh://git:SECRET@example.com/c.git');
    await exchange.run();
    expect(agent(`grep -rl SECRET '${gitDir}' || :; git config --get-regexp 'url$'`)).toBe(
      'remote.origin.url https://example.com/a.git\nremote.later.url ssh://git@example.com/c.git',
    );
    expect(agent('touch private; git status --short; git commit -q --allow-empty -m x 2>&1')).toBe('hooked');
    expect(() => agent('echo plain >x; git add x')).toThrow('clean filter');
    agent('git config branch.main.remote origin; git config branch.main.merge refs/heads/main');
    await exchange.run();
    expect(user('git config branch.main.remote')).toContain('SECRET');
  });

  it('never has a password of a URL', () => {
    const secret = fc.string({ unit: 'grapheme-ascii' }).map((text) => `x${text}SECRET${text}`);
    const scheme = fc.constantFrom('https://', 'HTTP://', 'ssh://', 'git+ssh://', 'helper::https://');
    const place = fc.constantFrom('example.com/a.git', 'example.com:8443/a', '[::1]/a');
    fc.assert(
      fc.property(scheme, secret, place, (start, password, end) => {
        const user = start.includes('ssh') ? 'me@' : '';
        expect(withoutCredentials(`${start}me:${password}@${end}`)).toBe(start + user + end);
      }),
      { seed: 1, numRuns: 2000 },
    );
    const plain = ['git@example.com:a/b.git', 'https://example.com:8443/@me/a', '../a', 'ssh://git@example.com/a'];
    expect(plain.map(withoutCredentials)).toEqual(plain);
    expect(withoutCredentials('https://TOKEN@example.com/a?key=K')).toBe('https://example.com/a');
  });
});

describe('nothing is lost', () => {
  it.each([
    ['git switch -q --orphan none; git branch -qD main', 'deleted main. It is kept as codex-devpod/main-', 'second'],
    ['git reset -q --hard HEAD~', 'rewrote main. What it was is kept as', 'second'],
    ['git tag -d v1', 'deleted v1', 'release'],
    ['git stash drop -q', 'dropped the stash "On main: idea"', 'On main: idea'],
  ])('when the workspace runs `%s`', async (script, told, subject) => {
    const setUp = `${FIRST}; git tag -am release v1; ${commit('second')}; echo >first; git stash push -qm idea`;
    const { agent, user, agree, kept } = await makeTwin(setUp);
    agent(script);
    await agree();
    expect(kept).toEqual([expect.stringContaining(told)]);
    expect(user(`git reflog expire --expire=now --all; git gc -q --prune=now; ${keptSubjects}`)).toBe(subject);
  });

  it('and nothing is kept for a rename, or for a merged branch', async () => {
    const { agent, agree, kept } = await makeTwin(`${FIRST}; git branch merged; ${commit('second')}`);
    agent('git branch -qd merged; git branch -m main main/new');
    await agree();
    expect(kept).toEqual([]);
  });

  it('when both commit: the host stands', async () => {
    const { agent, user, agree, kept } = await makeTwin(FIRST);
    agent(commit('theirs'));
    user(commit('ours'));
    await agree();
    expect(user(`git log --format=%s; git status --short; ${keptSubjects}`)).toBe('ours\nfirst\n?? theirs\ntheirs');
    expect(kept).toEqual([expect.stringMatching(/^main changed on both sides.*kept as codex-devpod\/main-\w{8}\.$/)]);
  });

  it('when both stage: paths are merged, and what is overruled or replaced is kept', async () => {
    const { agent, user, agree } = await makeTwin(FIRST);
    agent('echo theirs >a; echo theirs >both; git add a both');
    user('echo ours >b; echo ours >both; git add b both');
    await agree();
    const keptFile = (name) =>
      `for ref in $(git for-each-ref --format='%(refname)' refs/codex-devpod); do git show $ref:${name} 2>/dev/null || :; done`;
    expect(user(`git show :a :b :both; ${keptFile('both')}`)).toBe('theirs\nours\nours\ntheirs');
    agent('git reset -q --hard');
    await agree();
    expect(user(keptFile('b'))).toBe('ours');
  });

  it('when refs collide as a file and a folder', async () => {
    const { agent, user, agree } = await makeTwin(FIRST);
    agent('git branch fix/a "$(git commit-tree -m theirs HEAD^{tree})"');
    user('git branch fix');
    await agree();
    expect(user(keptSubjects)).toBe('theirs');
  });

  it('when the workspace moves a branch that another worktree has checked out', async () => {
    const { agent, user, agree, kept } = await makeTwin(`${FIRST}; git worktree add -q ../other`);
    expect(() => agent('git switch other')).toThrow(/already (checked out|used)/);
    agent(`${commit('second')}; git update-ref refs/heads/other "$(git commit-tree -m moved HEAD^{tree})"`);
    await agree();
    expect(user('git -C ../other status --short; git log --format=%s other')).toBe('first');
    expect(kept).toEqual([expect.stringContaining('other is checked out in')]);
  });

  it.each(['agent', 'user'])('while the %s is in a merge, which stays on that side', async (who) => {
    const setUp = `${FIRST}; git switch -qc side; echo a >first; git commit -qam a; git switch -q main; echo b >first; git commit -qam b`;
    const twin = await makeTwin(setUp);
    const other = twin[who === 'agent' ? 'user' : 'agent'];
    twin[who]('git merge side || git branch made-meanwhile');
    await twin.exchange.run();
    expect(twin.exchange.state.operations()).toMatchObject([{ what: 'a merge' }]);
    expect(other('git ls-files --unmerged; git branch --list "made*"')).toBe('made-meanwhile');
    twin[who]('echo c >first; git commit -qam merged');
    await twin.agree();
    expect([other('git log -1 --format=%s; git status --short'), twin.kept]).toEqual(['merged', []]);
  });
});

describe("the host's repository stays whole", () => {
  const literal = (type, text) => `$(printf '${text}' | git hash-object -w --literally --stdin -t ${type})`;
  const dotGitTree = `$(printf '100644 blob %s\\t.git\\n' "$(git rev-parse HEAD:first)" | git mktree)`;
  const loseObject =
    'id=$(git rev-parse HEAD:lost); rm -f "$GIT_DIR/objects/$(echo $id | cut -c1-2)/$(echo $id | cut -c3-)"';

  it.each([
    ['a tree with .git in it', `git branch bad "$(git commit-tree -m x ${dotGitTree})"`, 'hasDotgit'],
    [
      'a malformed commit',
      `echo ${literal('commit', 'tree 4b825dc642cb6eb9a060e54bf8d69288fbee4904\\n\\nx')} >"$GIT_DIR/refs/heads/bad"`,
      'missingAuthor',
    ],
    ['a missing object', `${commit('lost')}; ${loseObject}`, 'Git failed in the workspace'],
    ['a damaged ref', 'echo nonsense >"$GIT_DIR/refs/heads/main"', 'Git failed in the workspace'],
    ['a damaged index', 'echo nonsense >"$GIT_DIR/index"', 'index file'],
    ['a HEAD outside the branches', 'git symbolic-ref HEAD refs/stash', 'damaged'],
  ])('with %s in the workspace', async (_what, script, cause) => {
    const { agent, user, exchange, agree } = await makeTwin(FIRST);
    const before = user(STATE);
    agent(script);
    await expect(exchange.run()).rejects.toThrow(cause);
    expect(user(`git fsck --no-dangling; ${STATE}`)).toBe(before);
    agent('rm "$GIT_DIR/HEAD"');
    await agree();
    expect(user(STATE)).toBe(before);
  });

  it('when the workspace starts a new repository in place of its own', async () => {
    const { agent, user, agree } = await makeTwin(`${FIRST}; git branch other`);
    const before = user(STATE);
    agent(`rm -rf "$GIT_DIR"/*; git init -qb main; ${commit('anew')}`);
    await agree();
    expect(user(`${STATE}; ${keptSubjects}`)).toBe(`${before}\nanew`);
  });

  it('and gets no setting, hook or replacement from the workspace', async () => {
    const { agent, user, agree, exchange, top } = await makeTwin(`${FIRST}; git remote add origin ../none`);
    const config = readFileSync(`${top}/.git/config`, 'utf8');
    agent(`${commit('second')}; git replace HEAD HEAD~; git config core.fsmonitor 'touch ran'; git remote add evil 'ext::sh -c x'
      git config branch.main.remote evil; git config branch.main.merge refs/heads/main; git update-ref refs/remotes/evil/main HEAD
      for hook in reference-transaction post-index-change; do printf '#!/bin/sh\\ntouch ran' >"$GIT_DIR/hooks/$hook"; chmod +x "$GIT_DIR/hooks/$hook"; done`);
    user('git branch more');
    await exchange.run();
    expect(user('git status --short; git for-each-ref --format="%(refname)"')).toBe('refs/heads/main\nrefs/heads/more');
    expect(readFileSync(`${top}/.git/config`, 'utf8')).toBe(config);
    agent(
      'git -c core.hooksPath=/dev/null remote remove evil; git config branch.main.remote origin; git config branch.main.merge refs/heads/x; git config --unset core.fsmonitor',
    );
    await agree();
    expect(user('git config branch.main.merge')).toBe('refs/heads/x');
  });

  it.each(['index.lock', 'refs/heads/main.lock'])('while %s is held, and the work crosses afterwards', async (lock) => {
    const { agent, user, agree, exchange, kept } = await makeTwin(FIRST);
    agent(commit('second'));
    user(`touch .git/${lock}`);
    await expect(exchange.run()).rejects.toThrow(lock);
    expect(user(`git log --format=%s; rm .git/${lock}`)).toBe('first');
    await agree();
    expect([user('git log -1 --format=%s; git status --short'), kept]).toEqual(['second', []]);
  });

  it.runIf(process.platform === 'linux' && process.getuid() === 0)('on a full disk', async () => {
    const host = enterGitHost();
    host.sh('small', 'mount -t tmpfs -o size=1m tmpfs "$PWD"');
    try {
      const { agent, user, agree, exchange } = await makeTwin(FIRST, { host, name: 'small/shop' });
      agent(commit('second'));
      user('cat /dev/zero >../filler || :');
      await expect(exchange.run()).rejects.toThrow('No space left');
      expect(user('rm ../filler; git fsck --no-dangling; git log --format=%s')).toBe('first');
      await agree();
    } finally {
      host.sh('.', 'umount -l small');
    }
  });

  it('whatever .gitmodules names', async () => {
    const { agent, exchange, top, host } = await makeTwin(FIRST);
    agent(`git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),dep"; mkdir dep
      for name in ../../../escaped ../hooks/x; do
        git config -f .gitmodules "submodule.$name.path" dep; echo "gitdir: $name" >dep/.git
        (dir=$GIT_DIR/modules/$name; unset GIT_DIR GIT_WORK_TREE; git init -q --bare "$dir")
      done`);
    await exchange.run();
    expect([existsSync(`${host.root}/escaped`), readdirSync(`${top}/.git/hooks`).includes('x')]).toEqual([
      false,
      false,
    ]);
  });
});
