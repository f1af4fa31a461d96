import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { makeHost } from '../support/host.ts';
import { PATIENCE } from '../support/terminal.ts';
import { fixture, FULL_ACCESS, turn } from '../support/turns.ts';

const LOCAL = ['--runtime', 'local', ...FULL_ACCESS];

describe('exec', () => {
  it('prints only the answer on stdout, and the command that resumes last on stderr', async () => {
    const host = makeHost();
    const { stdout, stderr, id } = await turn(host, LOCAL, [{ run: 'pwd' }]);
    expect(stdout).toBe(`${host.root}\n`);
    expect(stderr).toMatch(new RegExp(`\ncodex-devpod .*resume ${id}\n$`));
  });

  it('goes into the code cache, though another command made that first', async () => {
    const host = makeHost();
    host.env.XDG_CACHE_HOME = `${host.root}/cache`;
    const folder = `${host.root}/cache/codex-devpod/code/client-1`;
    const cachedBytes = () => readFileSync(`${folder}/${readdirSync(folder)[0]}`).length;
    await host.cli([...LOCAL, 'shell', '--', 'sleep', '0.2']);
    const before = cachedBytes();
    await turn(host, LOCAL, [{ say: 'ok' }]);
    expect(cachedBytes()).toBeGreaterThan(before);
  });

  it("takes the prompt from stdin, and one of Codex's other commands as a prompt", async () => {
    const host = makeHost();
    await turn(host, LOCAL, [{ expect: 'caf\u00e9 $HOME', say: 'ok' }], { prompt: '-', input: 'caf\u00e9 $HOME' });
    await turn(host, LOCAL, [{ expect: '\nfork', say: 'ok' }], { prompt: 'fork' });
  });

  it("gives Codex's event stream with --json", async () => {
    const { stdout } = await turn(makeHost(), [...LOCAL, '--json'], [{ run: 'echo 42' }]);
    const events = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(events.map(({ type }) => type)).toEqual([
      'thread.started',
      'turn.started',
      'item.started',
      'item.completed',
      'item.completed',
      'turn.completed',
    ]);
    expect(events[3].item).toMatchObject({ type: 'command_execution', aggregated_output: '42\n', exit_code: 0 });
  });

  it('continues a conversation by the end of its id, in its own workspace, from any folder', async () => {
    const host = makeHost();
    host.write({ 'project/file': '' });
    const { id } = await turn(host, LOCAL, [{ say: 'remember the walrus' }], { cwd: `${host.root}/project` });
    const steps = [{ run: 'pwd' }, { expect: 'remember the walrus', say: '{{output}}' }];
    const again = await turn(host, [...FULL_ACCESS, '--session-id', id.slice(-8).toUpperCase()], steps, { cwd: '/' });
    expect(again).toMatchObject({ id, answer: `${host.root}/project` });
  });

  it.each([
    ['a failed turn', [{ fail: 'The model is down' }], 'The model is down'],
    ['an unmet expectation', [{ run: 'echo cat', expect: 'dog' }], 'Fixture step 1: expected "dog" in the output: cat'],
    ['rejected text', [{ run: 'echo cat', reject: 'cat' }], 'Fixture step 1: did not expect "cat"'],
    ['a failing command', [{ run: 'true' }, { run: 'exit 7' }], 'Fixture step 2: status 7 instead of 0'],
    ['a failing command with long output', [{ run: 'seq 100000; exit 7' }], 'Fixture step 1: status 7 instead of 0'],
    ['a patch that does not apply', [{ patch: 'nonsense' }], 'Fixture step 1: it did not run'],
    ['steps left over', [{ say: 'one' }, { say: 'two' }], 'stopped at step 1 of 2'],
  ])('exits 1 after %s', async (_name, steps, message) => {
    const host = makeHost();
    const { status, stderr } = await host.cli([...LOCAL, ...fixture(host, steps), 'exec', 'go']);
    expect(stderr).toContain(message);
    expect(status).toBe(1);
  });

  it.each([[[]], [['--model', 'gpt-5.5']]])('waits for a command that outlasts one tool call %j', async (model) => {
    const steps = [{ run: 'echo a; sleep 1; echo b; exit 3', arguments: { yield_time_ms: 250 }, status: 3 }];
    expect((await turn(makeHost(), [...LOCAL, ...model], steps)).answer).toBe('a\nb');
  });

  it("forwards Codex's arguments, with files counted from the user's folder", async () => {
    const host = makeHost();
    host.write({ 'home/.codex/terse.config.toml': 'developer_instructions = "From the profile"', 'sub/file': '' });
    const steps = fixture(host, [{ run: 'pwd' }, { expect: 'From the profile', say: '{{output}}' }]);
    const { status, stderr } = await host.cli([
      '--runtime=local',
      ...steps,
      'exec',
      'go',
      '--',
      '--yolo',
      '-o',
      'out.txt',
      '-p',
      'terse',
      '-Csub',
    ]);
    expect(status, stderr).toBe(0);
    expect(readFileSync(`${host.root}/out.txt`, 'utf8')).toBe(`${host.root}/sub`);
  });

  it('stops the running command at Ctrl-C', async () => {
    const host = makeHost();
    const { child, done } = host.startCli([
      ...LOCAL,
      ...fixture(host, [{ run: 'echo $$ >pid; exec sleep 100' }]),
      'exec',
      'go',
    ]);
    await expect.poll(() => readFileSync(`${host.root}/pid`, 'utf8'), PATIENCE).toMatch(/\n/);
    process.kill(-child.pid, 'SIGINT');
    expect((await done).status).not.toBe(0);
    await expect
      .poll(() => existsSync(`/proc/${readFileSync(`${host.root}/pid`, 'utf8').trim()}`), PATIENCE)
      .toBe(false);
  });

  it('names the line of a broken Codex configuration', async () => {
    const host = makeHost();
    host.write({ 'home/.codex/config.toml': '\nmodel = oops\n' });
    const { status, stderr } = await host.cli([...LOCAL, ...fixture(host, [{ say: '' }]), 'exec', 'go']);
    expect(stderr).toContain('config.toml:2:');
    expect(status).toBe(1);
  });
});
