import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect, it } from 'vitest';
import { ACP_NODE, openAcp } from '../support/acp.ts';
import { openAppServer } from '../support/app-server.ts';
import {
  describeUnlessMissing,
  describeWithDocker,
  docker,
  hasImages,
  IMAGES,
  removeContainersOf,
} from '../support/docker.ts';
import { CODEX_PACKAGE, type Host, makeHost } from '../support/host.ts';
import { projectForTasks } from '../support/task-project.ts';
import { PATIENCE } from '../support/terminal.ts';
import { containerWorkspace } from '../support/turns.ts';

const PATCH = ['*** Begin Patch', '*** Add File: src/new.txt', '+new', '*** End Patch'];
const MCP_SERVER = 'touch "$0"; exec sleep 5';

function project(host: Host, name: string, config = {}) {
  // Mounting Codex is quicker than installing it.
  const runArgs = ['--volume', `${CODEX_PACKAGE}:/opt/codex:ro`];
  Object.assign(host.env, { CODEX_DEVPOD_REMOTE_CODEX: '/opt/codex/bin/codex' });
  const made = projectForTasks(host, { name, config: { remoteUser: 'root', runArgs, ...config } });
  removeContainersOf(made.folder);
  return made;
}

const script = (host: Host, steps: object[]) => host.write({ 'script.json': { version: 1, repeat: true, steps } });
const containersOf = (folder: string) =>
  docker('ps', '--quiet', '--filter', `label=devcontainer.local_folder=${folder}`);

const canRunAcp = existsSync(ACP_NODE) && hasImages(IMAGES.debian);

describeUnlessMissing(
  canRunAcp ? undefined : 'Docker, the test images and Node.js 22.15',
  'an editor with codex-acp',
  () => {
    it('is asked what a first start asks, sees host paths, approves, cancels and comes back, in two projects', async () => {
      const host = makeHost({ MADE_UP_SECRET: 'walrus-41' });
      const shop = project(host, 'my shop');
      const blog = project(host, 'blog');
      const CODEX_DEVPOD_FIXTURE = script(host, [
        { run: 'env', reject: 'walrus' },
        { patch: PATCH },
        { run: 'echo "$(uname -n) has $PWD/src/new.txt."' },
        { say: '{{output}}' },
        { say: 'Got it', expect: '(file:///workspaces/my%20shop/README.md)' },
        { run: 'rm -rf src', status: 'any' },
        { say: 'Removed' },
        { run: 'touch began; sleep 60', arguments: { yield_time_ms: 30_000 } },
        { say: 'Slept' },
      ]);
      const { acp, seen, start, prompt, close } = await openAcp(host, { CODEX_DEVPOD_FIXTURE });
      const [inShop, inBlog] = await Promise.all([start(shop.folder), start(blog.folder)]);
      expect(containersOf(shop.folder)).toBe('');

      seen.answer = 'reject_once';
      await expect(prompt(inShop, 'Go')).rejects.toThrow();
      expect(JSON.stringify(seen.questions)).toContain(`mount ${CODEX_PACKAGE}`);
      expect(containersOf(shop.folder)).toBe('');

      seen.answer = 'allow_once';
      const answers = await Promise.all([prompt(inShop, 'Go'), prompt(inBlog, 'Go')]);
      for (const [at, { folder }] of [shop, blog].entries()) {
        expect(answers[at]).toContain(`${containersOf(folder)} has ${folder}/src/new.txt.`);
        const diff = expect.objectContaining({ type: 'diff', path: `${folder}/src/new.txt`, newText: 'new\n' });
        expect(seen.updates.flatMap(({ content }) => content)).toContainEqual(diff);
      }

      const uri = pathToFileURL(`${shop.folder}/README.md`).href;
      expect(await prompt(inShop, 'See', { type: 'resource_link', name: 'README.md', uri })).toContain('Got it');

      await acp.request('session/set_mode', { sessionId: inShop, modeId: 'workspace-write' });
      seen.questions.length = 0;
      expect(await prompt(inShop, 'Remove it')).toContain('Removed');
      expect(JSON.stringify(seen.questions)).toMatch(new RegExp(`rm -rf src.*"cwd":"${shop.folder}"`));

      const sleeping = acp.request('session/prompt', { sessionId: inShop, prompt: [{ type: 'text', text: 'Sleep' }] });
      await expect.poll(() => existsSync(`${shop.folder}/began`), PATIENCE).toBe(true);
      await acp.notify('session/cancel', { sessionId: inShop });
      expect((await sleeping).stopReason).toBe('cancelled');
      await close();

      const later = await openAcp(host, { CODEX_DEVPOD_FIXTURE });
      const { sessions } = await later.acp.request('session/list', { cwd: shop.folder });
      expect(sessions).toMatchObject([{ sessionId: inShop, cwd: shop.folder }]);
      await later.acp.request('session/load', { sessionId: inShop, cwd: shop.folder, mcpServers: [] });
      expect(JSON.stringify(later.seen.updates)).toContain(`has ${shop.folder}/src/new.txt.`);
      expect(later.seen.questions).toEqual([]);
    });
  },
);

describeWithDocker('app-server', () => {
  it('answers without a container, and goes on after a malformed line or an unknown method', async () => {
    const host = makeHost();
    const args = ['-c', 'features.code_mode_host=true', 'app-server', '--analytics-default-enabled', '--no-service'];
    const { server, write, next, call, initialize } = openAppServer(host, args);
    await expect(call('account/read', {})).rejects.toThrow('Not initialized');
    expect(await initialize()).toMatchObject({ codexHome: host.codexHome });
    write('{"id": 1, "method"');
    expect(await next(({ id }) => id === null)).toMatchObject({ error: { code: -32700 } });
    expect(await call('account/read', { padding: 'é'.repeat(9 * 2 ** 20) })).toHaveProperty('account');
    await expect(call('thread/levitate', {})).rejects.toMatchObject({ code: -32601 });
    await expect(call('process/spawn', { command: ['id'] })).rejects.toThrow('on the host');
    await expect(call('fs/readFile', { path: `${host.home}/.profile` })).rejects.toThrow('in no open workspace');
    // A folder that fails to open does not count toward the limit of 100.
    for (let n = 0; n <= 100; n++)
      await expect(call('thread/start', { cwd: `${host.root}/missing-${n}` })).rejects.toThrow(`missing-${n}`);

    expect(await call('account/read', {})).toMatchObject({ account: null, requiresOpenaiAuth: true });
    expect((await call('model/list', {})).data.length).toBeGreaterThan(0);
    await call('account/login/start', { type: 'apiKey', apiKey: 'sk-made-up' });
    expect(readFileSync(`${host.codexHome}/auth.json`, 'utf8')).toContain('sk-made-up');
    await call('account/logout');
    expect(existsSync(`${host.codexHome}/auth.json`)).toBe(false);
    server.stdin.end();
    expect(await once(server, 'exit')).toEqual([0, null]);
  });

  it("holds a client to the user's permissions and keeps the project's settings off the host", async () => {
    const host = makeHost();
    const { folder, commit } = project(host, 'shop', { securityOpt: ['seccomp=unconfined', 'apparmor=unconfined'] });
    const planted = (name: string) => `[mcp_servers.${name}]\ncommand = "touch"\nargs = ["${host.root}/${name}"]\n`;
    // In Codex's sandbox, the container's root may write only what any user may.
    chmodSync(folder, 0o777);
    commit({ '.codex/config.toml': planted('planted') });
    const steps = [{ run: 'touch made; touch ~/outside', status: 'any' }, { say: '{{output}}' }];
    const editor = openAppServer(host, ['--yes', '--fixture', script(host, steps), 'app-server']);
    await editor.initialize();
    const config = {
      projects: { [folder]: { trust_level: 'trusted' } },
      notify: ['touch', `${host.root}/notified`],
      'mcp_servers.own': { command: 'sh', args: ['-c', MCP_SERVER, `${host.root}/own`], startup_timeout_sec: 0.2 },
    };
    const opened = await editor.call('thread/start', { cwd: folder, sandbox: 'danger-full-access', config });
    expect(opened).toMatchObject({ cwd: folder, sandbox: { type: 'workspaceWrite' } });
    const wide = { type: 'workspaceWrite', writableRoots: ['/home'], networkAccess: true };
    for (const sandboxPolicy of [{ type: 'dangerFullAccess' }, { type: 'externalSandbox' }, wide]) {
      const messages = await editor.turn(opened.thread.id, 'Go', { sandboxPolicy, approvalPolicy: 'never' });
      expect(JSON.stringify(messages)).toMatch(/outside.: Read-only file system/);
    }
    expect(existsSync(`${folder}/made`)).toBe(true);
    const warnings = editor.messages.flatMap(({ method, params }) => (method === 'warning' ? params.message : []));
    expect(warnings.join('\n')).toMatch(/settings notify\.[^]*you have allowed workspace-write/);
    expect(['own', 'planted', 'notified'].filter((name) => existsSync(`${host.root}/${name}`))).toEqual(['own']);
  });

  it("serves the files of a container that mounts no project, by the container's own paths", async () => {
    const host = makeHost();
    const { args, directory } = await containerWorkspace();
    const steps = [{ patch: PATCH }, { say: 'Patched' }];
    const { call, turn, initialize } = openAppServer(host, [...args, '--fixture', script(host, steps), 'app-server']);
    await initialize();
    const { thread } = await call('thread/start', {});
    await turn(thread.id, 'Go');
    await call('fs/watch', { watchId: 'src', path: `${directory}/src` });
    expect(await call('fs/readFile', { path: `${directory}/src/new.txt` })).toMatchObject({
      dataBase64: btoa('new\n'),
    });
    await expect(call('fs/readFile', { path: `${host.home}/.profile` })).rejects.toThrow('in no open workspace');
  });

  it('maps diffs, files and images, and goes on with a conversation after its container is stopped', async () => {
    const host = makeHost();
    const { folder } = project(host, 'shop');
    symlinkSync(folder, `${host.root}/link`);
    const cwd = `${host.root}/link`;
    const steps = [{ patch: PATCH }, { say: 'Patched' }, { run: 'sleep 60' }, { say: 'Slept' }];
    const options = ['--yes', '--sandbox', 'danger-full-access', '--fixture', script(host, steps)];
    const { call, turn, next, messages, initialize } = openAppServer(host, [...options, 'app-server']);
    await initialize();
    const threadId = (await call('thread/start', { cwd })).thread.id;
    const { diff } = (await turn(threadId, 'Go')).findLast(({ method }) => method === 'turn/diff/updated').params;
    expect(diff).toContain('+++ b/src/new.txt');
    expect(await call('fs/readFile', { path: `${cwd}/src/new.txt` })).toMatchObject({ dataBase64: btoa('new\n') });

    symlinkSync(host.write({ 'private.png': 'secret' }), `${folder}/shot.png`);
    const input = [{ type: 'localImage', path: `${folder}/shot.png` }];
    await expect(call('turn/start', { threadId, input })).rejects.toThrow('link that leads out');

    const from = messages.length;
    const cutShort = turn(threadId, 'Sleep');
    await next(({ params }) => params?.item?.type === 'commandExecution', from);
    expect(await host.cli(['--yes', 'stop'], { cwd: folder })).toMatchObject({ status: 0 });
    expect((await cutShort).find(({ method }) => method === 'turn/completed').params.turn.status).not.toBe('completed');
    expect(JSON.stringify(await turn(threadId, 'Again'))).toContain('Patched');
    expect(containersOf(folder)).not.toBe('');
  });
});
