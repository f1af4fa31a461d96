import { describe, expect, it } from 'vitest';
import fc from 'fast-check';
import { COMMANDS, DEFAULT_COMMAND, loadCommand } from '../../lib/cli/commands.ts';
import { helpText } from '../../lib/cli/help.ts';
import { parseCommandLine } from '../../lib/cli/parse.ts';
import { splitCommandLine } from '../../lib/cli/split.ts';
import { sortCodexArguments } from '../../lib/codex/arguments.ts';
import { SETTINGS } from '../../lib/settings/table.ts';
import { version } from '../../package.json';
import { makeHost } from '../support/host.ts';

async function parse(...argv) {
  const split = await splitCommandLine(argv);
  return { command: split.command.usage.split(' ')[0], ...(await parseCommandLine(split)) };
}

describe('the command line', () => {
  it.each([
    ['pod resume 0123', { command: 'resume', options: { workspace: 'pod' }, operands: ['0123'] }],
    [
      '--user exec pod exec --json 1e3',
      { command: 'exec', options: { user: 'exec', workspace: 'pod', json: true }, operands: ['1e3'] },
    ],
    ['-- resume --last', { command: 'resume', options: { last: true } }],
    ['pod -y fork --last', { options: { workspace: 'pod', yes: true }, rest: ['fork', '--last'] }],
    [
      '--version=latest -w a -w b -- --model m',
      { options: { version: 'latest', workspace: 'b' }, rest: ['--model', 'm'] },
    ],
    ['--forward env:A --forward env:B pod', { options: { forward: ['env:A', 'env:B'], workspace: 'pod' } }],
    ['--codex-arg --oss exec -', { options: { 'codex-arg': ['--oss'] }, operands: ['-'] }],
    ['-c a.b=true exec --ephemeral go -- -s x', { operands: ['go'], rest: ['-ca.b=true', '--ephemeral', '-s', 'x'] }],
    [
      'exec --config /a=b/devcontainer.json --image node:22 -p 3000 --config a=/b.json --image=a.png -p work',
      {
        options: { config: '/a=b/devcontainer.json', image: 'node:22', port: ['3000'] },
        rest: ['--config=a=/b.json', '--image=a.png', '-pwork'],
      },
    ],
    [
      '--image desktop exec --experimental-json --image uploads/1',
      { options: { image: 'desktop' }, rest: ['--experimental-json', '--image=uploads/1'] },
    ],
    [
      'exec -- -c resume resume --last --image x go',
      { options: { last: true }, operands: ['go'], rest: ['--image=x', '-c', 'resume'] },
    ],
    ['exec go -- review', { operands: ['go'], rest: ['review'] }],
    ['-- review --base main', { command: 'review', options: { base: 'main' } }],
  ])('reads %s', async (line, expected) => {
    makeHost().enter();
    expect(await parse(...line.split(' '))).toMatchObject(expected);
  });

  it.each([
    [['Fix the bug', '--', '--search'], undefined, ['Fix the bug']],
    [['-w', 'pod', '- a list item'], 'pod', ['- a list item']],
    [['\u4fee\u590d\u9519\u8bef'], undefined, ['\u4fee\u590d\u9519\u8bef']],
    [['exce'], 'exce', []],
    [['./my ap'], './my ap', []],
    [['ssh://box/my app'], 'ssh://box/my app', []],
    [['my ap', 'Fix it'], 'my ap', ['Fix it']],
    [['my ap', 'fork'], 'my ap', []],
  ])('tells a prompt from a workspace in %j', async (argv, workspace, operands) => {
    makeHost().enter();
    const invocation = await parse(...argv);
    expect([invocation.options.workspace, invocation.operands]).toEqual([workspace, operands]);
  });

  it('takes a folder with a space in its name for the workspace', async () => {
    const host = makeHost();
    host.write({ 'my app/file': '' });
    expect((await host.cli(['my app', '-w', 'x'])).stderr).toContain('Both my app and --workspace');
  });

  it('keeps any prompt as it was typed', async () => {
    makeHost().enter();
    const prompts = fc.string({ unit: 'grapheme', minLength: 1 }).filter((text) => !/^-\S*$|^--[\w-]+=/.test(text));
    const examples = [['- a list item'], ['"quoted"'], ['007'], ['true'], ['--- a heading']];
    const keepsPrompt = async (prompt) => expect((await parse('exec', '--json', prompt)).operands).toEqual([prompt]);
    await fc.assert(
      fc.asyncProperty(prompts, async (prompt) => void (await keepsPrompt(prompt))),
      { seed: 1, examples },
    );
  });

  it("gives Codex each of the SDK's values as it was typed", async () => {
    makeHost().enter();
    const keepsValue = async (value) => {
      const { rest } = await parse('exec', '--experimental-json', '--config', value, '--add-dir', value);
      expect(sortCodexArguments(rest)).toMatchObject({ configArgs: [`--config=${value}`], addedDirectories: [value] });
    };
    const examples = [['--yolo'], ['--'], ['resume'], ['a="b\nc"']];
    await fc.assert(fc.asyncProperty(fc.string({ unit: 'grapheme' }), keepsValue), { seed: 1, examples });
  });

  it('takes an option over a variable over config.toml, however that was saved', async () => {
    const host = makeHost({
      CODEX_DEVPOD_USER: 'variable',
      CODEX_DEVPOD_WORKDIR: 'variable',
      CODEX_DEVPOD_YES: 'False',
    });
    const lines = [
      '\uFEFF# Mine',
      'user = "file"',
      'workdir = "file"',
      'Remote_Dir = "/caf\u00e9"',
      'yes = true',
      'forward = "env:A"',
    ];
    host.write({ 'home/.config/codex-devpod/config.toml': lines.join('\r\n') });
    host.enter();
    const { options } = await parse('--user', 'option');
    expect(options).toEqual({
      user: 'option',
      workdir: 'variable',
      'remote-dir': '/caf\u00e9',
      yes: false,
      forward: ['env:A'],
    });
  });

  it.each([
    [['--sandbox', 'none'], {}, 'danger-full-access'],
    [['--search'], {}, "Codex's own options go after --"],
    [['exec', 'two', 'words'], {}, 'Put quotes around'],
    [['exec', ' '], {}, 'needs a prompt'],
    [['a', '-w', 'b'], {}, 'Both a and --workspace'],
    [['--version=1.x'], {}, 'Use host, latest'],
    [['--runtime=local', '--forward', 'everything'], {}, 'env:NAME'],
    [['apply'], {}, 'would work on the host'],
    [['review', '--uncommitted', '--base', 'main'], {}, 'takes one of'],
    [['exec', 'resume'], {}, 'either an id or --last'],
    [['exec', '--timeout', '5', 'go'], {}, 'with its unit'],
    [['--', '--cloud'], {}, 'out of the workspace'],
    [[], { CODEX_DEVPOD_RUNTIME: 'dokcer' }, 'CODEX_DEVPOD_RUNTIME must be one of'],
  ])('exits 2 for %j %j', async (args, env, message) => {
    const { status, stdout, stderr } = await makeHost(env).cli(args);
    expect({ status, stdout, stderr }).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(message) });
    expect(stderr).not.toContain('\x1b');
  });

  it.each([
    ['sandbox = read-only', /config\.toml:1:\d+: /],
    ['sandbx = "read-only"', /sets sandbx, which is not an option/],
  ])('names the fault in a config.toml with %s', async (text, message) => {
    const host = makeHost();
    host.write({ 'home/.config/codex-devpod/config.toml': text });
    expect((await host.cli([])).stderr).toMatch(message);
  });

  it('prints its version and help', async () => {
    const host = makeHost();
    for (const flag of ['-V', '--version']) expect((await host.cli([flag])).stdout).toBe(`codex-devpod ${version}\n`);
    expect((await host.cli(['exec', '--help'])).stdout).toMatch(
      /^Usage: codex-devpod exec[^]*--session-id[^]*--sandbox/,
    );
  });

  it("answers a mistyped subcommand or option with the command's own choices", async () => {
    await expect(parse('worktree', 'opn', 'x')).rejects.toMatchObject({
      fix: 'Choose one of: open, list, close, restore, kill.',
    });
    const { fix } = await parse('trigger', 'add', '--dayly').catch((error) => error);
    expect(fix).toContain('`codex-devpod trigger add --help`');
  });

  it('has help for every command and setting, and shows a command only its own', async () => {
    const overview = helpText(DEFAULT_COMMAND);
    for (const { usage } of COMMANDS) expect(overview).toContain(`\n  ${usage}`);
    const commands = (await Promise.all(COMMANDS.map(loadCommand))).flatMap((one) => [one, ...(one.subcommands ?? [])]);
    const everything = commands.map((command) => helpText(command, true)).join('');
    for (const name of Object.keys(SETTINGS)) expect(everything).toMatch(new RegExp(`^  (-\\w, )?--${name}\\s`, 'm'));
    const { stdout } = await makeHost().cli(['help', 'transcribe']);
    expect(stdout).toContain('--transcription-model NAME');
    expect(stdout).not.toContain('--sandbox');
  });

  it("runs Codex's management commands on the host, with no workspace", async () => {
    const host = makeHost();
    expect((await host.cli(['login', '--', '--with-api-key'], { input: 'made-up-key-1234567890' })).status).toBe(0);
    expect((await host.cli(['login', 'status'])).stderr).toContain('API key configured');
    expect((await host.cli(['mcp', 'list', '--json'])).stdout).toBe('[]\n');
  });
});

describe("Codex's arguments", () => {
  it('go to the app-server, the bridge or the client', () => {
    const args = [
      '-c',
      'a=b c',
      '-sread-only',
      '--ask-for-approval=never',
      '--add-dir',
      '/x',
      '-i',
      '/a.png,/b.png',
      '--',
      '-s',
    ];
    expect(sortCodexArguments(args)).toEqual({
      configArgs: ['--config=a=b c'],
      sandbox: 'read-only',
      approvalPolicy: 'never',
      addedDirectories: ['/x'],
      clientArgs: ['--image=/a.png', '--image=/b.png', '--', '-s'],
    });
  });
});
