import { describe, expect, it } from 'vitest';
import { optionsOf, SETTING_OPTIONS, specOf } from '../../lib/cli/command.ts';
import { COMMANDS, loadCommand } from '../../lib/cli/commands.ts';
import { parseCommandLine } from '../../lib/cli/parse.ts';
import { splitCommandLine } from '../../lib/cli/split.ts';
import { launchIn } from '../../lib/session/launch.ts';
import { withRemembered } from '../../lib/settings/resolve.ts';
import { SETTINGS } from '../../lib/settings/table.ts';
import { CODEX_SETTINGS, RUN_SETTINGS } from '../../lib/settings/uses.ts';
import { LAUNCH } from '../support/automation.ts';
import { makeHost } from '../support/host.ts';

const CONFIG = 'home/.config/codex-devpod';
const parse = async (...argv) => parseCommandLine(await splitCommandLine(argv));

function enterHost(env = {}, toml = '') {
  const host = makeHost(env);
  host.write({ [`${CONFIG}/config.toml`]: toml });
  host.enter();
  return host;
}

describe('a path', () => {
  it('counts from the current folder when it is typed, and a name stays a name', async () => {
    const { home } = enterHost();
    const typed = '--codex bin/codex --fixture=~/f.json --seccomp default --train-python python3 -w pod'.split(' ');
    expect((await parse(...typed)).options).toEqual({
      codex: `${process.cwd()}/bin/codex`,
      fixture: `${home}/f.json`,
      seccomp: 'default',
      'train-python': 'python3',
      workspace: 'pod',
    });
  });

  it.each(['codex', 'codex-home', 'train-python', 'tools-venv', 'seccomp', 'update-source'])(
    'never leads into the project when it is a configured %s',
    async (name) => {
      const { root } = enterHost({}, `${name} = "./mine"`);
      expect((await parse()).options).toEqual({ [name]: `${root}/${CONFIG}/mine` });
      enterHost({ [`CODEX_DEVPOD_${name.toUpperCase().replace('-', '_')}`]: './mine' });
      await expect(parse()).rejects.toThrow('is the relative path "./mine"');
    },
  );
});

it('lets a faulty configured value stop only a command that needs it', async () => {
  enterHost({ CODEX_GATEWAY_PORT: 'tcp://10.0.0.1:4000' }, 'gateway-max-requests = 7');
  expect((await parse('exec', 'go')).options).toEqual({ 'gateway-max-requests': 7 });
  await expect(parse('serve')).rejects.toThrow('CODEX_GATEWAY_PORT cannot be "tcp://10.0.0.1:4000"');
  expect((await parse('serve', '--gateway-port', '0')).options['gateway-port']).toBe(0);
});

it('refuses, in every command, each setting that the command does not take', async () => {
  enterHost();
  const commands = (await Promise.all(COMMANDS.map(loadCommand))).flatMap((one) => [one, ...(one.subcommands ?? [])]);
  for (const command of commands) {
    for (const [name, { type }] of Object.entries(SETTING_OPTIONS).filter(([one]) => !optionsOf(command).has(one))) {
      const own = type === 'boolean' ? [`--${name}`] : [`--${name}`, '1'];
      const parsing = parseCommandLine({ command, own, operands: [], forwarded: [] });
      await expect(parsing).rejects.toThrow(`cannot apply --${name}.`);
    }
  }
  await expect(parse('trigger', 'add', '-p', '3000', 'go')).rejects.toThrow('cannot apply --port');
});

it('keeps in a launch every setting that a run takes', () => {
  enterHost();
  const names = CODEX_SETTINGS.filter((name) => RUN_SETTINGS.includes(name) && SETTINGS[name].run !== 'forgets');
  const sampleOf = ({ type, isList }) => (type === 'boolean' ? true : isList ? ['x'] : 'http://x');
  const settings = {
    ...Object.fromEntries(names.map((name) => [name, sampleOf(SETTINGS[name])])),
    tools: ['transcription'],
  };
  const launch = launchIn(LAUNCH, { ...settings, yes: true, 'ask-again': true, parallel: 2 });
  expect(Object.keys(launch.settings)).toEqual(names);
});

it("adds the words after -- to Codex's configured arguments, also in a conversation that goes on", async () => {
  enterHost({}, 'codex-arg = ["--search"]');
  const spec = specOf(await parse('resume', 'id', '--', '--enable=x'));
  expect(withRemembered(spec, { tools: ['time'] }).settings).toEqual({
    'codex-arg': ['--search', '--enable=x'],
    tools: ['time'],
  });
});
