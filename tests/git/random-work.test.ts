import fc from 'fast-check';
import { afterEach, expect, it, vi } from 'vitest';
import { GitShell } from '../../lib/git/exchange/shell.ts';
import { commit, enterGitHost, makeTwin, STATE } from './twin.ts';

// GIT_WORK_SEED and GIT_WORK_RUNS play other and longer games.
const RUNS = { seed: Number(process.env.GIT_WORK_SEED ?? 1), numRuns: Number(process.env.GIT_WORK_RUNS ?? 3) };
const LIMIT_MS = RUNS.numRuns * 60_000;
const START = `git remote add origin ../none; ${commit('f0')}; git update-ref refs/remotes/origin/main HEAD`;

const branch = fc.constantFrom('main', 'a', 'b', 'a/b');
const file = fc.constantFrom('f0', 'f1', 'd/f2', 'd');
const stage = (name) =>
  `rm -rf ${name}; [ ! -f d ] || rm d; mkdir -p "$(dirname ${name})"; echo "$WHO $STEP" >${name}; git add ${name}`;
const work = fc.oneof(
  { weight: 4, arbitrary: file.map((name) => `${stage(name)}; git commit -qm "$STEP"`) },
  { weight: 3, arbitrary: file.map(stage) },
  { weight: 2, arbitrary: file.map((name) => `${stage(name)}; git stash push -qm "$STEP"`) },
  { weight: 2, arbitrary: branch.map((name) => `git switch -q ${name} || git switch -qc ${name}`) },
  ...['branch -f', 'branch -D', 'branch -m', 'merge -qm merged', 'rebase -q', 'branch -u origin/main'].map((verb) =>
    branch.map((name) => `git ${verb} ${name}`),
  ),
  fc.constantFrom(
    'git commit -q --amend -m "$STEP"',
    'git reset -q --hard HEAD~',
    'git reset -q',
    'git commit -qm "$STEP"',
  ),
  fc.constantFrom(
    'git stash pop -q',
    'git stash drop -q',
    'git switch -q --detach',
    'git tag -fam "$STEP" v1',
    'git tag -d v1',
  ),
);
/** A kill comes before or after the Nth request of an exchange. */
const kill = fc.option(fc.record({ at: fc.nat(12), isAfter: fc.boolean() }), { freq: 2 });
const steps = (more) =>
  fc.array(fc.record({ who: fc.constantFrom('user', 'agent'), work, kill, ...more }), { minLength: 15, maxLength: 20 });

afterEach(() => vi.restoreAllMocks());

/** Work that fails or stops at a conflict is given up, as it would be in a shared repository. */
function play(sh, { who, work: script }, step) {
  const date = `${1_700_000_000 + step} +0000`;
  const giveUp = 'git rebase --abort || git merge --abort || [ -z "$(git ls-files -u)" ] || git reset -q --hard || :';
  sh(`sh -ec "$SCRIPT" || ${giveUp}`, {
    SCRIPT: script,
    WHO: who,
    STEP: step,
    GIT_AUTHOR_DATE: date,
    GIT_COMMITTER_DATE: date,
  });
}

async function killedExchange(exchange, { at, isAfter }) {
  const { run } = GitShell.prototype;
  let count = 0;
  const spy = vi.spyOn(GitShell.prototype, 'run').mockImplementation(async function (...args) {
    const place = count++;
    const output = place < at || (place === at && isAfter) ? await run.apply(this, args) : undefined;
    if (place >= at) throw new Error('killed');
    return output;
  });
  await exchange.run().catch((error) => expect(error.message).toBe('killed'));
  spy.mockRestore();
}

let games = 0;
async function startGame(host) {
  const dated = 'export GIT_AUTHOR_DATE="1600000000 +0000" GIT_COMMITTER_DATE="1600000000 +0000"';
  const name = `game-${++games}`;
  host.sh(`${name}-plain`, `git init -qb main; ${dated}; ${START}`);
  const twin = await makeTwin(`${dated}; ${START}`, { host, name });
  return { ...twin, plain: (script, env) => host.sh(`${name}-plain`, script, env) };
}

it('where the sides take turns, each is like one shared repository, kills or not', { timeout: LIMIT_MS }, async () => {
  const host = enterGitHost();
  const whole = `${STATE}; git status --short`;
  const property = fc.asyncProperty(steps(), async (game) => {
    const twin = await startGame(host);
    for (const [index, step] of game.entries()) {
      play(twin[step.who], step, index);
      play(twin.plain, step, index);
      if (step.kill) await killedExchange(twin.exchange, step.kill);
      await twin.exchange.run();
      const expected = twin.plain(whole);
      expect([twin.user(whole), twin.agent(whole)], `after step ${index}`).toEqual([expected, expected]);
    }
    expect(twin.kept.join()).not.toContain('stands');
    await twin.agree();
    twin.exchange.close();
  });
  await fc.assert(property, { ...RUNS, endOnFailure: true });
});

it('where they work at once, no commit and nothing staged is lost', { timeout: LIMIT_MS }, async () => {
  const host = enterGitHost();
  const tips =
    '$(git for-each-ref --format="%(objectname)") $(git stash list --format=%H) $(git rev-parse -q --verify HEAD || :)';
  const lines = (text) => text.split('\n').filter(Boolean);
  const commitsOf = (sh) => lines(sh(`git rev-list ${tips}`));
  const stagedBy = (sh, who) =>
    lines(
      sh(`git ls-files -s | while read -r _ id _; do git cat-file blob $id | grep -q ^${who} && echo $id || :; done`),
    );
  const heldBy = (sh) => new Set(lines(sh(`git rev-list --objects --no-object-names --indexed-objects ${tips}`)));
  const property = fc.asyncProperty(steps({ exchanges: fc.boolean() }), async (game) => {
    const { user, agent, exchange, agree, ...twin } = await startGame(host);
    // What has reached the host is the user's to delete.
    const arrived = new Set();
    for (const [index, step] of game.entries()) {
      play({ user, agent }[step.who], step, index);
      if (!step.exchanges && index < game.length - 1) continue;
      const ours = [...commitsOf(user), ...stagedBy(user, 'user')];
      const theirs = [...commitsOf(agent), ...stagedBy(agent, 'agent')].filter((id) => !arrived.has(id));
      for (const id of heldBy(user)) arrived.add(id);
      await (step.kill ? killedExchange(exchange, step.kill) : agree());
      const held = heldBy(user);
      const lost = [...ours, ...(step.kill ? [] : theirs)].filter((id) => !held.has(id));
      expect(lost, `after step ${index}: ${twin.kept.join(' ')}`).toEqual([]);
      for (const id of held) arrived.add(id);
    }
    await agree();
    agent('git fsck --no-dangling');
    exchange.close();
  });
  await fc.assert(property, { ...RUNS, endOnFailure: true });
});
