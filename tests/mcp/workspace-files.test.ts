import fc from 'fast-check';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { Readable } from 'node:stream';
import { describe, expect, it } from 'vitest';
import { localLink } from '../../lib/link/local-link.ts';
import { WorkspaceFiles } from '../../mcp/frame/workspace-files.ts';
import { makeHost } from '../support/host.ts';

function setUp(shell, sandbox = 'workspace-write') {
  const host = makeHost();
  const directory = `${host.root}/my project`;
  host.write({ 'my project/a.txt': 'inside', 'my project-2/secret.txt': 'outside' });
  const programs = shell === 'busybox' ? ['sh', 'stat', 'find', 'cat', 'tail', 'readlink', 'mv', 'wc'] : ['sh'];
  for (const name of programs) symlinkSync(`/bin/${shell}`, `${host.bin}/${name}`);
  const place = { link: localLink(host.env), directory, sandbox };
  const files = new WorkspaceFiles(() => place, new AbortController().signal);
  const link = (name, target) => symlinkSync(target, `${directory}/${name}`);
  return { host, directory, files, link, read: async (name) => String(await files.read(name, 2 ** 20)) };
}

const failsWith = (promise, code) => expect(promise).rejects.toMatchObject({ code: `file-${code}` });

describe.each(['dash', 'bash', 'busybox'].filter((shell) => existsSync(`/bin/${shell}`)))('under %s', (shell) => {
  it('keeps any name and any bytes as they are', async () => {
    const { files, directory } = setUp(shell);
    const part = fc.constantFrom(...`-a é'"$*?\\\n\t;.&`, '$(touch x)', '81a4 1 1 .', '%s', '🎙');
    const name = fc.string({ unit: part, minLength: 1, maxLength: 6 }).filter((text) => !/^\.\.?$/.test(text));
    let count = 0;
    const property = fc.asyncProperty(name, name, fc.uint8Array(), async (folder, file, bytes) => {
      const parent = `${++count}/${folder}`;
      const written = await files.write(`${parent}/${file}`, Buffer.from(bytes));
      expect(written).toBe(`${directory}/${parent}/${file}`);
      expect(await files.read(written, 1000)).toEqual(Buffer.from(bytes));
      expect(await files.list(parent)).toMatchObject([{ path: written, type: 'file', size: bytes.length }]);
    });
    await fc.assert(property, { seed: 6, numRuns: 12 });
  });

  it('follows links that stay inside, and no others', async () => {
    const { host, files, link, read } = setUp(shell);
    link('near', 'a.txt');
    link('here', '.');
    link('far', '../my project-2/secret.txt');
    link('folder', `${host.root}/my project-2`);
    link('dangling', '../my project-2/new.txt');
    link('detour', 'none/../../my project-2/new.txt');
    link('up', '..');
    link('loop', 'loop');
    expect([await read('near'), await read('here/here/a.txt'), await read('/workspace/a.txt')]).toEqual(
      Array(3).fill('inside'),
    );
    for (const name of ['far', 'folder/secret.txt', '../my project-2/secret.txt'])
      await failsWith(read(name), 'outside');
    for (const name of ['dangling', 'folder/new/new.txt']) await failsWith(files.write(name, 'x'), 'outside');
    await failsWith(files.write('detour', 'x'), 'missing');
    await failsWith(files.list('up'), 'outside');
    await failsWith(read('loop'), 'loop');
    expect(readdirSync(`${host.root}/my project-2`)).toEqual(['secret.txt']);
  });
});

it('replaces a file whole or not at all, with its permissions', async () => {
  const { host, files, directory, read } = setUp('dash');
  const script = host.write({ 'my project/run.sh': 'old' }, 0o750);
  await failsWith(files.write('run.sh', { size: 9, stream: Readable.from(['part']) }), 'cut-short');
  const broken = new Readable({ read: () => broken.destroy(new Error('the source broke')) });
  await expect(files.write('run.sh', { size: 9, stream: broken })).rejects.toThrow('the source broke');
  await failsWith(files.write('run.sh', Buffer.alloc(2 ** 22), { overwrite: false }), 'exists');
  await failsWith(files.write('new/file', '', { makesFolders: false }), 'no-parent');
  expect([await read('run.sh'), readdirSync(directory)]).toEqual(['old', ['a.txt', 'run.sh']]);
  await files.write('run.sh', 'new');
  expect([readFileSync(script, 'utf8'), statSync(script).mode & 0o777]).toEqual(['new', 0o750]);
  expect(files.written).toEqual([script]);
});

it('writes only where the sandbox would', async () => {
  const { files, directory, link } = setUp('dash');
  mkdirSync(`${directory}/.git/hooks`, { recursive: true });
  link('hooks', '.git/hooks');
  for (const name of ['.git/config', 'hooks/pre-commit', 'sub/.Codex/config.toml'])
    await failsWith(files.write(name, 'x'), 'protected');
  await failsWith(setUp('dash', 'read-only').files.write('a.txt', 'x'), 'read-only');
  await expect(setUp('dash', 'danger-full-access').files.write('.git/config', 'x')).resolves.toMatch(/config$/);
});

it('says what is wrong with a path', async () => {
  const { host, files, read } = setUp('dash');
  await host.run('mkfifo', ['my project/pipe']);
  await failsWith(read('none'), 'missing');
  for (const name of ['.', 'pipe']) await failsWith(read(name), 'not-file');
  await failsWith(files.list('a.txt'), 'not-folder');
  await failsWith(files.write('a.txt/b', ''), 'no-parent');
  await failsWith(files.read('a.txt', 3), 'too-large');
  expect([await files.stat('none/none'), await files.stat('.')]).toMatchObject([undefined, { type: 'directory' }]);
});

it('stops a call that is cancelled while its script starts', async () => {
  const host = makeHost();
  const place = { link: localLink(host.env), directory: host.root, sandbox: 'workspace-write' };
  const cancel = new AbortController();
  const files = new WorkspaceFiles(() => (queueMicrotask(() => cancel.abort()), place), cancel.signal);
  await expect(files.run({ text: 'echo went on' }).toArray()).rejects.toMatchObject({ name: 'AbortError' });
});
