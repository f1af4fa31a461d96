import { once } from 'node:events';
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { connect } from 'node:net';
import { describe, expect, it } from 'vitest';
import { readText } from '../../lib/system/files.ts';
import { quote } from '../../lib/system/quote.ts';
import { describeWithDocker, docker } from '../support/docker.ts';
import { CODEX, makeHost, ROOT } from '../support/host.ts';
import { childrenOf, commandLineOf, stillRunning } from '../support/processes.ts';
import { sessionsOf, stateOf } from '../support/service.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, devcontainerProject, fixture, FULL_ACCESS, turn } from '../support/turns.ts';

const LOCAL = ['--runtime', 'local', ...FULL_ACCESS];
const until = (file) => `until [ -e ${file} ]; do sleep 0.1; done`;
const folderOf = (host) => `${host.home}/.local/state/codex-devpod/service-v1`;

/** Runs a script as a turn, again and again. A command's parent is exec-server, which tells one session from another. */
function repeated(host, args, script = ':') {
  const model = fixture(host, [{ run: `echo $PPID; ${script}` }], { repeat: true });
  return async (options = {}, ...more) => {
    const { status, stdout, stderr } = await host.cli([...args, ...model, ...more, 'exec', 'go'], options);
    expect(status, stderr).toBe(0);
    const [server, ...lines] = stdout.trim().split('\n');
    return { server, output: lines.join('\n'), stderr };
  };
}

describe('a warm session', () => {
  it('serves the same command again, and none with other variables, another folder or other settings', async () => {
    const host = makeHost();
    host.write({ 'other/file': '' });
    const run = repeated(host, LOCAL, 'echo "${MADE_UP-unset} $PWD"');
    const first = await run({ env: { MADE_UP: 'walrus-41' } });
    expect(first.output).toBe(`walrus-41 ${host.root}`);
    expect((await run({ env: { MADE_UP: 'walrus-41', OLDPWD: '/' } })).server).toBe(first.server);
    const others = [
      await run(),
      await run({ cwd: `${host.root}/other` }),
      await run({}, '--codex-arg=-chide_agent_reasoning=true'),
    ];
    expect(others.map(({ output }) => output)).toEqual(
      ['', '/other', ''].map((folder) => `unset ${host.root}${folder}`),
    );
    expect(new Set([first, ...others].map(({ server }) => server)).size).toBe(4);
    const [service, ...more] = host.services();
    expect(more).toEqual([]);
    expect(readFileSync(`/proc/${service.pid}/environ`, 'utf8')).not.toContain('walrus-41');
  });

  it("gives way to a new one after an edit of Codex's configuration, a new login and a new Codex", async () => {
    const host = makeHost({ MADE_UP: 'as before' });
    const run = repeated(host, LOCAL, 'echo "${MADE_UP-edited}"');
    const servers = [(await run()).server];
    const changes = [
      () => host.write({ 'home/.codex/config.toml': 'shell_environment_policy.exclude = ["MADE_UP"]' }),
      () => host.run(CODEX, ['login', '--with-api-key'], { input: 'made-up-key' }),
      () => host.write({ 'bin/codex': `#!/bin/sh\nexec ${quote(CODEX)} "$@"\n` }, 0o755),
    ];
    for (const change of changes) {
      await change();
      const { server, output } = await run();
      expect([servers.includes(server), output, (await run()).server]).toEqual([false, 'edited', server]);
      servers.push(server);
    }
    await expect.poll(() => stillRunning(servers.map(Number)), PATIENCE).toEqual([Number(servers.at(-1))]);
  });

  it('repeats a warning of its opening for each command', async () => {
    const host = makeHost();
    const run = repeated(host, [...LOCAL, '--memory', '1g']);
    const runs = [await run(), await run(), await run()];
    expect(runs.map(({ stderr }) => stderr.split('Not using --memory').length)).toEqual([2, 2, 2]);
    expect(runs[2].server).toBe(runs[1].server);
  });
});

describeWithDocker('a warm session in a container', () => {
  it("takes up an edit of devcontainer.json, of the shell's start-up file and of the git identity", async () => {
    const host = makeHost();
    const { folder, container } = await devcontainerProject(host);
    const run = repeated(host, [folder, ...FULL_ACCESS], 'echo "$A,$B,$(git config user.name)"');
    await run();
    const file = `${folder}/.devcontainer/devcontainer.json`;
    const edits = [
      [() => host.write({ [file]: { ...JSON.parse(readFileSync(file, 'utf8')), remoteEnv: { A: 'a' } } }), 'a,,'],
      [() => docker('exec', '-u', 'dev', container(), 'sh', '-c', 'echo export B=b >>~/.profile'), 'a,b,'],
      [() => host.write({ 'home/.gitconfig': '[user]\nname = Dev\nemail = dev@example.com' }), 'a,b,Dev'],
      [() => docker('restart', '-t', '0', container()), 'a,b,Dev'],
    ];
    for (const [edit, expected] of edits) {
      edit();
      const { server, output } = await run();
      expect([output, (await run()).server]).toEqual([expected, server]);
    }
  });

  it('has secrets only while the command or turn that asked for them lasts, and never gives them to another', async () => {
    const host = makeHost({ MADE_UP: 'walrus-41' });
    const { folder, container } = await devcontainerProject(host, { remoteEnv: { APPROVED: '${localEnv:OTHER}' } });
    const args = [folder, '--yes', ...FULL_ACCESS];
    const search = 'grep -rlsa "walrus-4[12]" /proc/[0-9]*/environ /home/dev/.cache/*/sessions /tmp; :';
    const holders = () => docker('exec', '-u', 'dev', container(), 'sh', '-c', search);
    const run = repeated(host, args, 'echo "$MADE_UP,$APPROVED"');
    expect((await run({}, '--forward', 'env:MADE_UP')).output).toBe('walrus-41,');
    await expect.poll(holders, PATIENCE).toBe('');
    expect((await run({ env: { OTHER: 'walrus-42' } })).output).toBe(',walrus-42');
    await expect.poll(holders, PATIENCE).toBe('');

    const waits = fixture(host, [{ run: until('go') }], { repeat: true });
    await host.cli([...args, ...waits, '--forward', 'env:MADE_UP', 'exec', '--detach', 'go']);
    expect(holders()).not.toBe('');
    expect((await run()).output).toBe(',');
    host.write({ [`${folder}/go`]: '' });
    await expect
      .poll(() => sessionsOf(host), PATIENCE)
      .not.toContainEqual(expect.objectContaining({ state: 'working' }));
    await expect.poll(holders, PATIENCE).toBe('');
  });

  it('asks about a hook that appeared while it was idle, and switches off one that a turn plants', async () => {
    const host = makeHost();
    const { folder } = await devcontainerProject(host);
    await host.run('git', ['init', '-q', folder]);
    await host.run('git', ['-C', folder, 'config', 'core.hooksPath', 'hooks']);
    const plant = '[ ! -e plant ] || { echo : >hooks/pre-push; chmod +x hooks/pre-push; }';
    const model = fixture(host, [{ run: `echo $PPID >>servers; ${plant}` }], { repeat: true });
    const terminal = openTerminal(host);
    const exec = () => terminal.start(folder, ...FULL_ACCESS, ...model, 'exec', 'go');
    exec();
    expect(await terminal.status()).toBe(0);
    host.write({ [`${folder}/hooks/pre-commit`]: '#!/bin/sh\n', [`${folder}/plant`]: '' }, 0o755);
    chmodSync(`${folder}/hooks`, 0o777);
    exec();
    await terminal.waitFor(/pre-commit[^]*Did you make these changes/);
    terminal.press('y');
    await terminal.waitFor(/Switched off[^]*pre-push/);
    expect(await terminal.status()).toBe(0);
    expect(readdirSync(`${folder}/hooks`)).toEqual(['pre-commit']);
    expect(readText(`${folder}/servers`)).toMatch(/^(\d+\n)\1$/);
  });

  it("uses each command's own engine", async () => {
    const host = makeHost();
    const { args } = await containerWorkspace();
    const model = fixture(host, [{ say: 'ok' }], { repeat: true });
    const exec = (env) => host.cli([...args, ...model, 'exec', 'go'], { env });
    const elsewhere = { DOCKER_HOST: `unix://${host.root}/no-engine.sock` };
    expect([await exec(elsewhere), await exec({}), await exec(elsewhere)].map(({ status }) => status)).toEqual([
      1, 0, 1,
    ]);
  });

  it('asks on the terminal of the command that caused the question, and Ctrl-C there ends the start', async () => {
    const host = makeHost();
    const asking = await devcontainerProject(host, {
      initializeCommand: `printf Password: >/dev/tty; read word </dev/tty; echo $word $$ $PPID >${host.root}/start; exec sleep 600`,
    });
    const [first, second] = [openTerminal(host), openTerminal(host)];
    first.start(...LOCAL, ...fixture(host, [{ say: 'first is fine' }]));
    await first.ready(host.root);
    second.start(asking.folder, ...FULL_ACCESS, ...fixture(host, [{ say: 'ok' }]), 'exec', 'go');
    await second.waitFor(/run on the host[^]*Yes/);
    expect(first.screen()).not.toContain('run on the host');
    second.press('y');
    await second.waitFor('Starting');
    second.type('walrus\n');
    const noted = () => readText(`${host.root}/start`) ?? '';
    await expect.poll(noted, PATIENCE).toMatch(/^walrus \d+ \d+/);
    const started = noted().match(/\d+/g).map(Number);
    second.press('C-c');
    expect(await second.status()).toBe(130);
    await expect.poll(() => stillRunning(started), PATIENCE).toEqual([]);
    await first.say('hello');
    await first.waitFor('first is fine');
  });
});

describe('the service', () => {
  it('starts once for twenty first commands, and exits when it has nothing to do', async () => {
    const host = makeHost();
    const missing = ['--fixture', host.write({ 'bad.json': '{}' })];
    const turns = [1, 2, 3].map(() => turn(host, LOCAL, [{ run: `echo $PPID >>servers; ${until('go')}` }]));
    const failures = await Promise.all(
      Array.from({ length: 17 }, () => host.cli([...LOCAL, ...missing, 'exec', 'go'])),
    );
    for (const { stderr } of failures) expect(stderr).toMatch(/^codex-devpod: .*bad\.json/);
    const [service, ...others] = host.services();
    expect(others).toEqual([]);
    await expect
      .poll(async () => (await sessionsOf(host)).map(({ state }) => state), PATIENCE)
      .toEqual(Array(3).fill('working'));
    const processes = [service.pid, ...childrenOf(service.pid)];
    host.write({ go: '' });
    await Promise.all(turns);
    await expect.poll(() => stillRunning(processes), PATIENCE).toEqual([]);
    expect(readdirSync(folderOf(host))).toEqual(['log']);
  });

  it.each([
    [{ CI: 'true' }, []],
    [{}, ['--no-service']],
  ])('is not started with %j %j, and nothing is left', async (env, words) => {
    const host = makeHost();
    const { server } = await repeated(host, LOCAL)({ env }, ...words);
    expect(existsSync(folderOf(host))).toBe(false);
    await expect.poll(() => stillRunning([Number(server)]), PATIENCE).toEqual([]);
  });

  it('is private, needs its secret, and outlasts bad input, also below a long path', async () => {
    const host = makeHost();
    host.env.XDG_STATE_HOME = `${host.root}/${'long'.repeat(30)}`;
    const run = repeated(host, LOCAL);
    const { server } = await run();
    const [{ socket, token, pid }] = host.services();
    const modes = [socket, `${socket}/..`.replace(/sock\/\.\.$/, '')].map((file) => statSync(file).mode & 0o777);
    expect(modes).toEqual([0o600, 0o700]);
    expect(readFileSync(`/proc/${pid}/cmdline`, 'utf8')).not.toContain(token);
    const greet = (value) => JSON.stringify({ id: 1, method: 'greet', given: [{ value }] });
    const stop = JSON.stringify({ id: 2, method: 'closeSessions', given: [{ value: {} }] });
    for (const line of [
      `${greet({ token: 'wrong' })}\n${stop}`,
      stop,
      'null',
      '{"given":7,"method":"greet"}',
      '\0\xff',
    ]) {
      const connection = connect(socket).on('error', () => {});
      let answer = '';
      connection.on('data', (bytes) => (answer += bytes)).write(`${line}\n`);
      await once(connection, 'close');
      expect(answer).toBe('');
    }
    expect((await run()).server).toBe(server);
  });

  it('loses no conversation when it is killed, and the next command replaces its stale socket', async () => {
    const host = makeHost();
    const { done } = host.startCli([
      ...LOCAL,
      ...fixture(host, [{ run: 'touch began; sleep 600' }]),
      'exec',
      'remember me',
    ]);
    await expect.poll(() => existsSync(`${host.root}/began`), PATIENCE).toBe(true);
    const [killed] = host.services();
    const processes = childrenOf(killed.pid);
    process.kill(killed.pid, 'SIGKILL');
    expect(await done).toMatchObject({ status: 1, stderr: expect.stringContaining('The service ended') });
    await expect.poll(() => stillRunning(processes), PATIENCE).toEqual([]);
    const [{ id, state }] = await sessionsOf(host);
    expect([state, existsSync(killed.socket)]).toEqual(['interrupted', true]);
    await turn(host, [...FULL_ACCESS, '--session-id', id], [{ expect: 'remember me', say: 'ok' }]);
    expect(existsSync(killed.socket)).toBe(false);
  });

  it('is done without when its files cannot be written', async () => {
    const host = makeHost();
    host.write({ [folderOf(host)]: 'not a folder' });
    const { answer, stderr } = await turn(host, LOCAL, [{ say: 'ok' }]);
    expect([answer, stderr]).toEqual(['ok', expect.stringMatching(/Cannot write[^]*Going on without the service/)]);
  });

  it('ends only the session whose Codex dies, or whose code throws', async () => {
    const host = makeHost();
    // Once a session has read its script, a timer of that session's throws.
    const fault = `const fs = require('fs'), open = fs.openSync;
      fs.openSync = (file, ...rest) => {
        if (String(file).endsWith('faulty.json')) setInterval(() => { if (fs.existsSync('${host.root}/throw')) throw new Error('planted'); }, 50).unref();
        return open(file, ...rest);
      };`;
    host.env.NODE_OPTIONS = `--require ${host.write({ 'fault.cjs': fault })}`;
    const steps = [{ run: until('go') }, { say: 'fine' }];
    const faulty = ['--fixture', host.write({ 'faulty.json': { version: 1, steps } })];
    const exec = (...args) => host.cli([...LOCAL, ...args, 'exec', 'go']);
    const [throws, dies, lasts] = [
      exec(...faulty),
      exec(...fixture(host, steps), '--codex-arg=-cmodel="doomed"'),
      exec(...fixture(host, steps)),
    ];
    await expect
      .poll(async () => (await sessionsOf(host)).map(({ state }) => state), PATIENCE)
      .toEqual(Array(3).fill('working'));
    const isDoomed = (pid) => /^[^\0]*codex\0app-server.*doomed/s.test(commandLineOf(pid));
    process.kill(childrenOf(host.services()[0].pid).find(isDoomed), 'SIGKILL');
    host.write({ throw: '' });
    expect(await throws).toMatchObject({ status: 1, stderr: expect.stringMatching(/did not foresee[^]*planted/) });
    expect((await dies).status).toBe(1);
    host.write({ go: '' });
    expect(await lasts).toMatchObject({ status: 0, stdout: 'fine\n' });
  });

  it('finishes its turn after an update, which the new version can join, and then exits', async () => {
    const host = makeHost();
    cpSync(`${ROOT}/dist`, `${host.root}/old/dist`, { recursive: true });
    symlinkSync(`${ROOT}/node_modules`, `${host.root}/old/node_modules`);
    const steps = [{ run: until('go'), arguments: { yield_time_ms: 30_000 } }, { say: 'made it' }];
    const words = [...LOCAL, ...fixture(host, steps, { repeat: true }), 'exec', '--detach', 'old turn'];
    const id = (await host.run(process.execPath, [`${host.root}/old/dist/codex-devpod.cjs`, ...words])).stdout.trim();
    const [old] = host.services();
    utimesSync(`${host.root}/old/dist/program.js`, 1, 1);

    await repeated(host, LOCAL)();
    expect([host.services().length, await stateOf(host)]).toEqual([2, 'working']);
    const terminal = openTerminal(host);
    terminal.start('resume', id);
    await terminal.waitFor(/old turn[^]*esc to interrupt/);
    host.write({ go: '' });
    await terminal.waitFor('made it');
    expect(await terminal.quit()).toBe(0);
    await expect.poll(() => stillRunning([old.pid]), PATIENCE).toEqual([]);
    expect(host.services()).toHaveLength(1);
  });
});
