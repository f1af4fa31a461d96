import { mkdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { planMounts } from '../../../lib/runtimes/devcontainer/added-mounts.ts';
import { findProject } from '../../../lib/runtimes/devcontainer/project.ts';
import { actFor, caller } from '../../../lib/system/caller.ts';
import { enterHost } from '../../support/devcontainer.ts';

test.each([
  { runArgs: ['-v', './:/again'] },
  { mounts: ['type=bind,source=.,target=/again'] },
  { workspaceMount: 'type=bind,source=.,target=/again' },
])('a relative source counts from the project, wherever the user is: %j', async (config) => {
  const folder = enterHost().project({ image: 'a', ...config });
  mkdirSync(`${folder}/src`);
  const checkout = { top: folder, gitDir: `${folder}/.git`, common: `${folder}/.git` };
  const request = { project: await findProject(folder), checkout, mode: 'own' };
  const { runArgs } = await actFor({ ...caller(), cwd: () => `${folder}/src` }, () => planMounts({}, request, {}));
  expect(runArgs).toContainEqual(expect.stringContaining('target=/again/.git'));
});
