import { execFileSync } from 'node:child_process';
import { expect } from 'vitest';
import { findCheckout } from '../../lib/git/checkout.ts';
import { commitUncommitted, saveWork } from '../../lib/git/copy/save.ts';
import { makeCopy, restoreWork } from '../../lib/git/copy/send.ts';
import { localLink } from '../../lib/link/local-link.ts';
import { findStart } from '../../lib/tasks/create.ts';
import { makeHost } from '../support/host.ts';
import { user } from '../support/user.ts';

const CONFIG = `[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n[protocol "file"]\nallow = always\n`;
/** `save` commits everything. */
const PRELUDE = 'set -e; save() { git add --all; git commit -qm "${1:-Change}"; }\n';

/** A repository on the host, whose tasks have their copies in plain folders. */
export function copyProject(setUp = '') {
  const host = makeHost();
  host.write({ 'home/.gitconfig': CONFIG });
  host.enter();
  user.warn.mockClear().mockImplementation(() => {});
  const shellIn = (cwd) => (script) =>
    execFileSync('sh', ['-c', PRELUDE + script], { cwd, env: host.env, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
  const folder = `${host.root}/my app`;
  shellIn(host.root)('git init -q "my app"');
  const sh = shellIn(folder);
  sh(`seq 9 > a.txt; echo .env > .gitignore; save Begin\n${setUp}`);
  const link = localLink(host.env);
  let count = 0;

  async function start({ from = undefined, uncommitted = false, at = folder } = {}) {
    const checkout = findCheckout(at);
    const { commit, branch: baseBranch } = await findStart(checkout, from);
    const id = `id${++count}`;
    const known = { id, checkout, author: { name: 'Zoë', email: 'zoe@example.com' }, title: 'Do it' };
    const position = uncommitted ? await commitUncommitted(known, commit) : { head: commit, work: commit };
    const source = { ...known, branch: 'task/job', baseBranch, start: position };
    const task = { id, name: 'job', launch: { request: { copy: { source } } }, progress: {} };
    const open = async (name) => {
      const store = { folder: `${host.root}/store`, writer: link, id: 'store' };
      const site = { link, top: `${host.root}/${name}/it's here`, store };
      await makeCopy(source, site);
      await restoreWork(source, site);
      const inCopy = shellIn(site.top);
      const turn = async (script = '') => {
        inCopy(script);
        return (task.progress.saved = await saveWork(source, site));
      };
      return { task, source, site, sh: inCopy, turn, anew: () => open(`${name}-anew`) };
    };
    return open(id);
  }

  return {
    ...{ host, folder, sh, shellIn, start },
    /** All of the checkout that a task must leave alone. */
    state: () =>
      sh(`git for-each-ref refs/heads refs/tags; git ls-files --stage; cat .git/HEAD .git/config; ls .git/hooks
        find . -name .git -prune -o -type f -exec cksum {} + | sort`),
    expectSound: () => expect(sh('git fsck --no-dangling 2>&1; find .git -name "tmp_*"')).toBe(''),
  };
}

export const warnings = () => user.warn.mock.calls.join('\n');

/** Gives the project the submodule `lib dir`, which has the submodule `deep`. */
export const SUBMODULES = `
  (git init -q ../deep; cd ../deep; echo deep > d.txt; save)
  (git init -q ../lib; cd ../lib; echo lib > l.txt; git submodule -q add ../deep deep; save)
  git submodule -q add ../lib 'lib dir'; git submodule -q update --init --recursive; save`;
