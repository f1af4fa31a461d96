import path from 'node:path';
import { expect, it } from 'vitest';
import { quoteCommand } from '../../lib/system/quote.ts';
import { describeWithDocker, docker, IMAGES } from '../support/docker.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { fixture, turn } from '../support/turns.ts';
import { gatedProject } from './world.ts';

/** Prints a page's last line, with nothing but bash. */
const get = (name) =>
  `bash -c 'exec 3<>/dev/tcp/${name}/80; printf "GET / HTTP/1.0\\r\\nHost: ${name}\\r\\n\\r\\n" >&3; tail -n 1 <&3'; echo`;
const WAITS = { yield_time_ms: 30_000 };
const withCodex = (more) => gatedProject({ base: IMAGES.debian, hasCodex: true, ...more });

describeWithDocker('Codex behind the gate', () => {
  it('is what an unattended run gets, whose model and record hear of a refusal', async () => {
    const { host, folder, cli, container } = await withCodex();
    const steps = [
      { run: `{ ${get('new.test')}; } >/dev/null` },
      { expect: 'The network gate refused new.test:80', say: 'told' },
    ];
    const { answer, stderr } = await turn(host, [folder], steps);
    expect([answer, docker('exec', container(), 'ls', '/sys/class/net')]).toEqual(['told', 'lo']);
    expect(stderr).toMatch(/its network gate take its place[^]*network allow new.test/);

    await cli(...fixture(host, steps, { repeat: true }), 'trigger', 'add', '--title', 'look', '--daily', '03:00', 'go');
    await cli('trigger', 'run', 'look');
    await expect
      .poll(async () => JSON.parse((await cli('runs', 'show', '1', '--json')).stdout), PATIENCE)
      .toMatchObject({ state: 'succeeded', declined: [expect.stringContaining('refused new.test:80')] });
  });

  it("lets a warm session's rules hold only while it is in use, and holds the web pack to them", async () => {
    const { host, folder } = await withCodex();
    const model = fixture(host, [{ run: `echo $PPID; ${get('site.test')}` }], { repeat: true });
    const exec = async (...more) =>
      (await host.cli([folder, ...model, ...more, 'exec', 'go'])).stdout.trim().split('\n');
    const first = await exec('--allow-host', 'site.test');
    expect(first[1]).toBe('hello from site.test');
    expect((await exec())[1]).toContain('no rule allows it');
    expect(await exec('--allow-host', 'site.test')).toEqual(first);

    const crawl = (name, expected) => ({
      call: 'mcp__codex_devpod__crawl_url',
      arguments: { url: `http://${name}/` },
      expect: expected,
    });
    const steps = [crawl('site.test', 'hello from site.test'), crawl('other.test', 'gate refused other.test:80')];
    await turn(host, [folder, '--tools', 'web', '--allow-host', 'site.test'], steps);
  });

  it('lets the commands in a sandbox that works reach the gate', async () => {
    const { host } = await withCodex();
    const cwd = path.dirname(host.write({ 'plain/file': '' }));
    const steps = [{ run: `${get('site.test')}; touch ~/outside 2>/dev/null || echo confined` }];
    const options = ['--yes', '--image', IMAGES.debian, '--sandbox', 'workspace-write', '--allow-host', 'site.test'];
    const { answer } = await turn(host, options, steps, { cwd }).finally(() => host.cli(['down', '--yes'], { cwd }));
    expect(answer).toBe('hello from site.test\nconfined');
  });

  it("is the first answer to the sandbox question, and asks in the TUI about the project's hosts and new ones", async () => {
    const config = { customizations: { 'codex-devpod': { allowHosts: ['Suggested.test'] } } };
    const { host, folder, internet, cli } = await withCodex({ config });
    const names = ['suggested.test', 'once.test', 'always.test', 'never.test', 'always.test'];
    const steps = names.map((name) => ({
      run: `${get(name)} >>pages`.replace(/^(.*) >>/, '{ $1; } >>'),
      arguments: WAITS,
    }));
    const terminal = openTerminal(host);
    terminal.enter(
      quoteCommand([...internet.prefix, 'codex-devpod', folder, ...fixture(host, [...steps, { run: 'cat pages' }])]),
    );
    await terminal.waitFor(/How should Codex run[^]*● Rely on the container, with the network gate/);
    terminal.press('Enter');
    await terminal.waitFor(/suggested.test[^]*Allow these/);
    terminal.press('y');
    await terminal.ready('/workspaces/shop');
    await terminal.say('go');
    for (const [index, name] of names.slice(1, 4).entries()) {
      await terminal.waitFor(new RegExp(`network access to "${name}"[^]*Wanted by .*/dev/tcp/${name}`));
      terminal.press(String(index + 1));
    }
    await terminal.waitFor(
      /from suggested.test\s+hello from once.test\s+hello from always.test\s+.*never.test:80: the user said no.\s+hello from always/,
    );
    expect(await terminal.quit()).toBe(0);
    expect(JSON.parse((await cli('network', '--json')).stdout).map((rule) => rule.host)).toEqual([
      'suggested.test',
      'always.test',
    ]);
  });
});
