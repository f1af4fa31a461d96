import { expect, it } from 'vitest';
import { git } from '../../lib/git/run.ts';
import { actFor, caller } from '../../lib/system/caller.ts';
import { makeRepository } from '../worktree/setup.ts';

it("gives each of two callers their own program in place of the repository's, also when they start together", async () => {
  const { host, main, sh } = makeRepository();
  sh(main, 'git config core.sshCommand planted');
  const programOf = (name) => {
    const env = { ...host.env, GIT_CONFIG_GLOBAL: host.write({ [name]: `[core]\nsshCommand = ${name}\n` }) };
    return actFor({ ...caller(), env }, () => git(main, ['config', 'core.sshCommand']));
  };
  expect(await Promise.all([programOf('first'), programOf('second')])).toEqual(['first\n', 'second\n']);
});
