// The stand-ins record their arguments. The decoders follow libnotify's tools/notify-send.c, GLib's GVariant text
// format, and the markup of the Desktop Notifications Specification.
import fc from 'fast-check';
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { rateLimit } from '../../lib/service/desktop.ts';
import { notifyDesktop } from '../../lib/system/desktop.ts';
import { makeHost } from '../support/host.ts';
import { servicesOf } from '../support/service.ts';
import { PATIENCE } from '../support/terminal.ts';
import { fixture, FULL_ACCESS, turn } from '../support/turns.ts';

const ENTITIES = { '&lt;': '<', '&gt;': '>', '&amp;': '&' };
const piece = fc.constantFrom(...String.raw`<a> &lt; \074 \ " ' $(id) -e --help %s é 🙂 ’`.split(' '), '`');
const text = fc.string({ unit: piece, minLength: 1 });

function withProgram(name, env = {}) {
  const host = makeHost(env);
  const file = host.write({ notified: '' });
  host.write({ [`bin/${name}`]: `#!/bin/sh\nprintf '%s\\0' "$DESK" "$@" '' '' >>'${file}'\n` }, 0o755);
  const calls = () => readFileSync(file, 'utf8').split('\0\0\0').slice(0, -1);
  return { host, calls: () => calls().map((call) => call.split('\0')) };
}

function fromMarkup(markup) {
  expect(markup).not.toMatch(/[<>]|&(?!(lt|gt|amp);)/);
  return markup.replaceAll(/&\w+;/g, (entity) => ENTITIES[entity]);
}

function afterOptions(args) {
  expect(args.indexOf('--')).toBe(args.length - 3);
  return args.slice(-2);
}

const READERS = {
  osascript: afterOptions,
  'notify-send'(args) {
    const [title, body] = afterOptions(args);
    return [title, fromMarkup(body.replaceAll(/\\(.)/g, (_, next) => (next === '\\' ? next : '<')))];
  },
  gdbus: (args) => [JSON.parse(args.at(-5)), fromMarkup(JSON.parse(args.at(-4)))],
  'powershell.exe'(args) {
    const script = Buffer.from(args.at(-1), 'base64').toString('utf16le');
    return [...script.matchAll(/FromBase64String\('([\w+/=]*)'\)/g)].map(([, data]) =>
      Buffer.from(data, 'base64').toString(),
    );
  },
};

it.each(Object.keys(READERS))('keeps text as text for %s', async (name) => {
  const { host, calls } = withProgram(name, name === 'powershell.exe' ? { WSL_DISTRO_NAME: 'Debian' } : {});
  host.env.PATH = host.bin;
  host.enter();
  const staysText = async (title, body) => {
    await notifyDesktop(
      { title: `${title}\u001b[31m\0`, body: `${body}\nnext` },
      name === 'osascript' ? 'darwin' : 'linux',
    );
    expect(READERS[name](calls().at(-1))).toEqual([title, `${body}\nnext`]);
  };
  await fc.assert(fc.asyncProperty(text, text, staysText), { seed: 16, numRuns: 25 });
});

it('does not fail where there is no desktop, or where its program cannot run', async () => {
  const host = makeHost();
  host.env.PATH = host.bin;
  host.enter();
  await expect(notifyDesktop({ title: 'a', body: 'b' })).resolves.toBeUndefined();
  host.write({ 'bin/notify-send': '#!/nowhere\n' }, 0o755);
  await expect(notifyDesktop({ title: 'a', body: 'b' }, 'linux')).resolves.toBeUndefined();
});

it('shows five notices a minute, and then one that stands for the rest', () => {
  const limit = rateLimit();
  const shown = [0, 1, 2, 3, 4, 5, 6, 59, 60].map((second) => limit({ title: 'one' }, second * 1000)?.title);
  expect(shown).toEqual([...Array(5).fill('one'), 'More conversations have news', undefined, undefined, 'one']);
});

it("tells each command's own desktop of its unattended turns, and of no others", async () => {
  const { host, calls } = withProgram(process.platform === 'darwin' ? 'osascript' : 'notify-send');
  const local = ['--runtime=local', ...FULL_ACCESS];
  const wait = { run: 'until [ -e go ]; do sleep 0.05; done' };
  const detach = async (desk, steps, more = local) => {
    const args = [...more, ...fixture(host, steps), 'exec', '--detach', `Mend the ${desk}`];
    const { status, stdout, stderr } = await host.cli(args, { env: { DESK: desk } });
    expect(status, stderr).toBe(0);
    return `Mend the ${desk}\n${stderr.match(new RegExp(`^codex-devpod .* resume ${stdout.trim()}$`, 'm'))}`;
  };
  const [finished, failed] = await Promise.all([
    detach('door', [wait, { say: 'done' }]),
    detach('roof', [wait, { fail: 'no' }]),
    detach('quiet', [wait, { say: 'done' }], [...local, '--no-notify']),
    turn(host, local, [{ say: 'attended' }]),
  ]);
  host.write({ go: '' });
  await expect.poll(() => servicesOf(host.root), PATIENCE).toEqual([]);
  expect(
    calls()
      .map((call) => [call[0], ...call.slice(-2)])
      .sort(),
  ).toEqual([
    ['door', expect.stringMatching(/^Codex has finished in \S/), finished],
    ['roof', expect.stringMatching(/^Codex has failed in \S/), failed],
  ]);
});

it("tells of a trigger's run", async () => {
  const { host, calls } = withProgram(process.platform === 'darwin' ? 'osascript' : 'notify-send');
  const add = ['trigger', 'add', '--every', '1s', '--title', 'Dust', 'go'];
  const model = fixture(host, [{ say: 'done' }], { repeat: true });
  expect(await host.cli(['--runtime=local', ...FULL_ACCESS, ...model, ...add])).toMatchObject({ status: 0 });
  await expect
    .poll(() => calls()[0]?.slice(-2), PATIENCE)
    .toEqual([
      expect.stringMatching(/^Codex has finished in \S/),
      expect.stringMatching(/^Dust, .*\ncodex-devpod runs show 1$/),
    ]);
});
