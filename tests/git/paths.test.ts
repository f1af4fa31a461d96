import { expect, test } from 'vitest';
import { mayMoveWorkTree, submoduleFolders } from '../../lib/git/paths.ts';
import { enterHost } from '../support/devcontainer.ts';

const MOVES = '[core]\n\tworktree = /elsewhere\n';

test.each([
  [{ 'git/config': '[core]\n\tbare = false\n' }, false],
  [{ 'git/config': MOVES }, true],
  [{ 'git/worktrees/task/config.worktree': MOVES }, true],
  [{ 'git/config': '[include]\n\tpath = more\n', 'git/more': MOVES }, true],
])("tells whether a worktree's configuration may move its top: %j", (files, expected) => {
  const { root, write } = enterHost();
  write({ 'git/worktrees/task/commondir': '../..\n', ...files });
  expect(mayMoveWorkTree(`${root}/git/worktrees/task`)).toBe(expected);
});

test('finds every submodule, however many folders their names take', () => {
  const { root, write } = enterHost();
  write(Object.fromEntries(Array.from({ length: 700 }, (_, index) => [`git/modules/${index}/vendor/lib/HEAD`, ''])));
  expect(submoduleFolders(`${root}/git`)).toHaveLength(700);
});
