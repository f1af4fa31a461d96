import { mkdirSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { findProject } from '../../../lib/runtimes/devcontainer/project.ts';
import { actFor, caller } from '../../../lib/system/caller.ts';
import { enterHost } from '../../support/devcontainer.ts';

test.each(['.devcontainer/devcontainer.json', '.devcontainer.json', '.devcontainer/api/devcontainer.json'])(
  'finds %s from a folder below, and again from what it found',
  async (name) => {
    const { root, write } = enterHost();
    const configFile = write({ [`app/${name}`]: { image: 'a' }, 'app/src/deep/file': '' });
    const project = await findProject(path.join(root, 'app/src/deep'));
    expect(project).toMatchObject({ folder: path.join(root, 'app'), configFile, config: { image: 'a' } });
    expect(await findProject(path.join(root, 'app/src'), configFile)).toEqual(project);
  },
);

test('a project has one key however it is reached, and each configuration has its own', async () => {
  const { root, project } = enterHost();
  const folder = project({}, { '.devcontainer/api/devcontainer.json': {} });
  const link = path.join(root, 'link');
  symlinkSync(folder, link);
  const { key } = await findProject(folder);
  expect((await findProject(link)).key).toBe(key);
  expect((await findProject(link, `${link}/.devcontainer/devcontainer.json`)).key).toBe(key);
  expect((await findProject(link, `${link}/.devcontainer/api/devcontainer.json`)).key).not.toBe(key);
});

test('a configuration from elsewhere is used for the folder that was named', async () => {
  const { root, project } = enterHost();
  const configFile = path.join(project({}), '.devcontainer/devcontainer.json');
  const folder = path.join(root, 'other');
  mkdirSync(folder);
  expect(await findProject(folder, configFile)).toMatchObject({ folder, configFile });
});

test('unattended, several configurations are named', async () => {
  const { root, write } = enterHost();
  write({ '.devcontainer/api/devcontainer.json': {}, '.devcontainer/web/devcontainer.json': {} });
  await expect(findProject(root)).rejects.toMatchObject({
    message: expect.stringMatching(/api\/devcontainer.json\n.*web\/devcontainer.json/),
    fix: expect.stringContaining('--config'),
  });
});

test('reads JSONC as people save it', async () => {
  const text = '\uFEFF// é\r\n{ /* a */ "image": "x//y", // b\r\n "runArgs": ["--init",],\r\n}\r\n';
  const { config } = await findProject(enterHost().project(text));
  expect(config).toEqual({ image: 'x//y', runArgs: ['--init'] });
});

test.each([
  ['{\r\n  "image": "a"\r\n  "remoteUser": "b"\r\n}', '3:3: comma expected'],
  ['{\n  "image": “a”\n}', '2:12: invalid symbol'],
  ['', '1:1: value expected'],
  ['['.repeat(101), '1:101: nested more than 100 deep'],
  ['[]', '1:1: expected an object'],
  ['{\n "runArgs": "--init" }', '2:13: "runArgs" must be a list of strings'],
  ['{"build": {"options": 1}}', '1:23: "build.options" must be'],
])('says where %j is wrong', async (text, problem) => {
  const folder = enterHost().project(text);
  await expect(findProject(folder)).rejects.toThrow(`${folder}/.devcontainer/devcontainer.json:${problem}`);
});

test("a relative folder and file count from the caller's folder", async () => {
  const host = enterHost();
  const folder = host.project({}, {}, 'shop');
  const find = () => findProject('shop', 'shop/.devcontainer/devcontainer.json');
  expect(await actFor({ ...caller(), cwd: () => host.root }, find)).toMatchObject({ folder });
});
