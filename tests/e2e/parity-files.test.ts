import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { describeWithDocker, IMAGES } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { startPlainCodex } from '../support/plain-codex.ts';
import { connectClient, startBridge } from '../support/protocol.ts';
import { PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, fixture } from '../support/turns.ts';

const PROJECT = `git init -qb main . && git config user.name T && git config user.email t@example.com
  mkdir -p src/walrus; echo 'walrus-built*' >.gitignore; echo one >'src/walrus/é "tusk" $(x).ts'
  touch walrus-built.o .walrus src/wall.ts; git add .
  GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000' git commit -qm First
  git clone -q --bare . .git/origin && git remote add origin .git/origin && git fetch -q origin
  echo two >>src/wall.ts; echo new >untracked.txt`;

const outcome = (call) => call.catch(({ message, rpcCode }) => ({ message, rpcCode }));

describeWithDocker("an editor's requests about files", () => {
  it('get the answers that plain Codex gives for the same files', async () => {
    const host = makeHost();
    const directory = `${host.root}/my project`;
    const { args, sh } = await containerWorkspace({ directory });
    mkdirSync(directory);
    execFileSync('sh', ['-c', PROJECT], { cwd: directory, env: host.env });
    sh(PROJECT);
    const bridge = await startBridge(host, [...args, ...fixture(host, [{ say: 'ok' }])]);
    const plain = await startPlainCodex(host);
    const search = (query, roots = [directory]) => ['fuzzyFileSearch', { query, roots, cancellationToken: null }];
    const requests = [
      ...['wal', 'é "tusk" $(x', '', 'no such name'].map((query) => search(query)),
      search('ts', [`${directory}/src`, `${directory}/missing`]),
      search('wal', []),
      ['gitDiffToRemote', { cwd: directory }],
      ['gitDiffToRemote', { cwd: '/usr' }],
      ['fs/watch', { watchId: 'twice', path: directory }],
      ['fs/watch', { watchId: 'twice', path: directory }],
      ['fs/unwatch', { watchId: 'unknown' }],
      ['fuzzyFileSearch/sessionStart', { sessionId: '', roots: [] }],
      ['fuzzyFileSearch/sessionUpdate', { sessionId: 'unknown', query: 'a' }],
      ['fuzzyFileSearch/sessionStop', { sessionId: 'unknown' }],
    ];
    for (const [method, params] of requests)
      expect(await outcome(bridge.call(method, params)), method).toEqual(await outcome(plain.call(method, params)));

    host.write({ 'my project/narwhal-of-host': '' });
    sh('touch narwhal-of-workspace');
    expect((await bridge.call(...search('narwhal'))).files).toMatchObject([{ path: 'narwhal-of-workspace' }]);
    expect((await bridge.call('gitDiffToRemote', { cwd: directory })).diff).toMatch(/\+two[^]*\+new/);
    await expect(bridge.call(...search('a'.repeat(5000)))).rejects.toThrow(/query.*4096/);
    await expect(bridge.call('fs/watch', { watchId: 'w' })).rejects.toThrow('Invalid request: path');

    sh('yes | head -c 9000000 >large.txt');
    await expect(bridge.call('gitDiffToRemote', { cwd: directory })).rejects.toThrow('larger than 16 MiB');
    expect((await bridge.call(...search('narwhal'))).files).toHaveLength(1);
  });

  it('keep watches and search sessions across a new exec-server, until their client goes, on BusyBox', async () => {
    const host = makeHost();
    const { args, directory, sh } = await containerWorkspace({ base: IMAGES.busybox });
    sh('mkdir src other quiet; ln -s other link; touch src/walrus.ts');
    const bridge = await startBridge(host, [...args, ...fixture(host, [{ say: 'ok' }])]);
    const editor = await connectClient(bridge);
    const changed = (id, name) =>
      editor.next('fs/changed', ({ watchId, changedPaths }) => watchId === id && changedPaths.includes(name));
    const found = (name) =>
      editor.next('fuzzyFileSearch/sessionUpdated', ({ files }) => files.some(({ path }) => path === name));
    await Promise.all([
      ...['src', 'link', 'later'].map((name) =>
        editor.call('fs/watch', { watchId: name, path: `${directory}/${name}` }),
      ),
      editor.call('fuzzyFileSearch/sessionStart', { sessionId: 's', roots: [directory] }),
      editor.call('fuzzyFileSearch/sessionUpdate', { sessionId: 's', query: 'wal' }),
    ]);
    await found('src/walrus.ts');
    await editor.next('fuzzyFileSearch/sessionCompleted', ({ sessionId }) => sessionId === 's');
    sh('touch src/wall.ts link/wall.ts later');
    for (const name of ['src', 'link']) await changed(name, `${directory}/${name}/wall.ts`);
    await changed('later', `${directory}/later`);

    await editor.call('fs/unwatch', { watchId: 'link' });
    const watch = (_, index) => editor.call('fs/watch', { watchId: `${index}`, path: `${directory}/quiet` });
    await Promise.all(Array.from({ length: 1022 }, watch));
    await expect(watch(0, 'one more')).rejects.toThrow('1024 watches');
    editor.events.length = 0;
    sh('kill -9 $(cat ~/.cache/codex-devpod.*/sessions/*/server)');
    await changed('src', `${directory}/src`);
    await found('src/wall.ts');
    sh('touch link/after src/after');
    await changed('src', `${directory}/src/after`);
    expect(editor.events.filter(({ params }) => params?.watchId === 'link')).toEqual([]);
    expect(bridge.events.filter(({ method }) => /^(fs|fuzzy)/.test(method))).toEqual([]);

    const start = (_, index) =>
      editor.call('fuzzyFileSearch/sessionStart', { sessionId: `${index}`, roots: [`${directory}/quiet`] });
    await Promise.all(Array.from({ length: 31 }, start));
    await expect(start(0, 'one more')).rejects.toThrow('32 search sessions');

    const left = () => sh(`ps | grep '[a]pp-server'; ls -d ~/.cache/codex-devpod.*/sessions/*/files-* 2>/dev/null; :`);
    expect(left()).toMatch(/app-server[^]*files-/);
    editor.socket.close();
    await expect.poll(left, PATIENCE).toBe('');
  });
});
