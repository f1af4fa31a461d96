import { existsSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { CODEX } from '../support/host.ts';
import { serveReleases } from '../support/releases.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { fixture, FULL_ACCESS } from '../support/turns.ts';
import { testWith } from '../system/shells.ts';
import { makeUser, writeCopy } from './copies.ts';

async function setUp(page) {
  const user = makeUser();
  const { storage } = await serveReleases(user);
  const program = `${writeCopy(user, 'copy', '1.0.0')}/dist/codex-devpod.cjs`;
  user.write({ 'copy/.source': `${storage.url}${page}\n` });
  const terminal = openTerminal(user);
  let runs = 0;
  async function onTerminal(args, variables = '') {
    terminal.enter(`${variables} node ${program} ${args}; echo "ended $((${++runs}))."`);
    await terminal.waitFor(`ended ${runs}.`);
    return terminal.screen();
  }
  const isChecking = async () =>
    (await user.run('ps', ['-A', '-ww', '-o', 'args='])).stdout.includes(`${program} __check`);
  return {
    user,
    storage,
    program,
    onTerminal,
    isChecking,
    record: `${user.home}/.cache/codex-devpod/update-check-v1.json`,
  };
}

testWith('tmux')(
  'it checks once a day for someone at a terminal, and says so above the line about resuming',
  async () => {
    const { user, storage, program, onTerminal, record } = await setUp('/feed.json');
    storage.pages['/feed.json'] = { format: 1, releases: [{ version: '2.0.0', url: 'x', sha256: '0'.repeat(64) }] };
    await user.run('node', [program, 'sessions']);
    await onTerminal('sessions', 'CI=true');
    await onTerminal('sessions', 'CODEX_DEVPOD_UPDATE_CHECK=false');
    expect(existsSync(record)).toBe(false);

    await onTerminal('sessions');
    await expect.poll(() => readFileSync(record, 'utf8'), PATIENCE).toContain('"newer"');
    const turn = [
      '--runtime=local',
      '--codex',
      CODEX,
      ...FULL_ACCESS,
      ...fixture(user, [{ say: 'done' }]),
      'exec',
      'go',
    ];
    expect(await onTerminal(turn.join(' '))).toMatch(/An update is available: 2\.0\.0[^]*resume \S+\nended/);
    expect(await onTerminal('sessions --no-update-check')).not.toContain('An update');
    expect(storage.requests).toHaveLength(1);

    user.write({ [record]: { ...JSON.parse(readFileSync(record, 'utf8')), at: Date.now() - 25 * 3600_000 } });
    await onTerminal('sessions');
    await expect.poll(() => storage.requests, PATIENCE).toHaveLength(2);
  },
);

testWith('tmux')('a check asks for no credentials, and ends with its git when the server is silent', async () => {
  const { user, storage, onTerminal, isChecking, record } = await setUp('/repository.git');
  const asker = user.write({ 'bin/asker': `#!/bin/sh\ntouch ${user.root}/asked\n` }, 0o755);
  user.write({ 'home/.gitconfig': `[core]\naskPass = ${asker}\n[credential]\nhelper = ${asker}\n` });
  storage.answer = (response) => response.writeHead(401, { 'www-authenticate': 'Basic realm="x"' }).end();
  await onTerminal('sessions', `SSH_ASKPASS=${asker}`);
  await expect.poll(isChecking, PATIENCE).toBe(false);
  expect([storage.requests.length, existsSync(`${user.root}/asked`)]).toEqual([1, false]);

  let hasHungUp = false;
  storage.answer = (response) => response.on('close', () => (hasHungUp = true));
  user.write({ [record]: 'damaged' });
  await onTerminal('sessions');
  await expect.poll(() => hasHungUp, PATIENCE).toBe(true);
  await expect.poll(isChecking, PATIENCE).toBe(false);
});
