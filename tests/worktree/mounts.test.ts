import { expect, it } from 'vitest';
import { gitMounts } from '../../lib/workspace/planted/git-mounts.ts';
import { makeRepository } from './setup.ts';

const mountsOf = (folder, options) => gitMounts(folder, [{ source: folder, target: '/workspaces/task' }], options);

it('follows the relative paths that git 2.48 can write', async () => {
  const { main, make, write } = makeRepository();
  const folder = await make('task');
  write(folder, { '.git': 'gitdir: ../../my shop/.git/worktrees/task\n' });
  write(main, { '.git/worktrees/task/gitdir': '../../../../my shop-worktrees/task/.git\n' });
  expect(mountsOf(folder)).toContainEqual({ source: `${main}/.git`, target: '/my shop/.git', isReadOnly: false });
  expect(mountsOf(folder)).toContainEqual({
    source: `${folder}/.git`,
    target: '/my shop-worktrees/task/.git',
    isReadOnly: true,
  });
});

it('does not mount a repository for a .git file that it knows nothing of', async () => {
  const { host, main, make } = makeRepository();
  await make('task');
  host.write({ 'other/.git': `gitdir: ${main}/.git/worktrees/task\n` });
  expect(mountsOf(`${host.root}/other`).map(({ source }) => source)).toEqual([`${host.root}/other/.git`]);
});

it('guards the other worktrees even where the configuration may be written', async () => {
  const { main, make } = makeRepository();
  const closed = mountsOf(await make('task'), { mayConfigure: true }).flatMap((one) =>
    one.isReadOnly ? one.source : [],
  );
  expect(closed).toContain(`${main}/.git/worktrees`);
  expect(closed).not.toContain(`${main}/.git/config`);
});
