import { copyFileSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { Queue } from '../../lib/runs/queue.ts';
import { Store } from '../../lib/store/database.ts';
import { MIGRATIONS } from '../../lib/store/schema.ts';
import { toolStoreFile, withToolStore } from '../../mcp/frame/tool-store.ts';
import { openQueue } from '../support/automation.ts';
import { makeHost } from '../support/host.ts';
import { PATIENCE } from '../support/terminal.ts';

const LOCAL = ['--runtime', 'local'];
const listOf = async (host) => JSON.parse((await host.cli(['trigger', 'list', '--json'])).stdout);

/** Another process copies it, since closing a descriptor would drop this one's locks. */
async function copyWithoutLog(host, name) {
  const other = makeHost();
  const folder = `${other.home}/.local/state/codex-devpod`;
  mkdirSync(folder, { recursive: true });
  await host.run('cp', [`${host.home}/.local/state/codex-devpod/${name}`, folder]);
  return other;
}

it('has a trigger in the database itself when the command returns, while the service keeps it open', async () => {
  const host = makeHost();
  const { store } = openQueue(host);
  await host.cli(['trigger', 'add', ...LOCAL, '--disabled', '--daily', '3:00', 'Kept']);
  expect(statSync(`${host.home}/.local/state/codex-devpod/automation.sqlite-wal`).size).toBe(0);
  expect(await listOf(await copyWithoutLog(host, 'automation.sqlite'))).toHaveLength(1);

  store.run('DELETE FROM triggers');
  await expect
    .poll(() => statSync(`${host.home}/.local/state/codex-devpod/automation.sqlite-wal`).size, PATIENCE)
    .toBe(0);
});

it("has a tool's record in the database itself, while another tool waits", async () => {
  const host = makeHost();
  host.enter();
  const other = await withToolStore(async () => {
    await withToolStore((store) => store.run("INSERT INTO cups VALUES ('kept', '', '', '', 1, 0)"));
    expect(statSync(`${toolStoreFile()}-wal`).size).toBe(0);
    return copyWithoutLog(host, 'tools.sqlite');
  });
  other.enter();
  expect(await withToolStore((store) => store.all('SELECT cooler FROM cups'))).toEqual([{ cooler: 'kept' }]);
});

it('opens a store of format 1, and repeats its runs', () => {
  const file = `${makeHost().root}/old.sqlite`;
  const old = new Store(file, MIGRATIONS.slice(0, 1));
  old.run(`INSERT INTO runs (cause, source, title, launch, retries, timeoutMs, state, queuedAt, prompt, place)
    VALUES ('file', 'monitor:1', 'Old', '{}', 1, 1000, 'running', 0, 'go', 1)`);
  old.close();
  const queue = new Queue(new Store(file));
  onTestFinished(() => queue.store.close());
  queue.finish(1, { state: 'interrupted' });
  expect(queue.get(2)).toMatchObject({ prompt: 'go', state: 'queued', retries: 0 });
});

it('imports an export of 5,500 triggers, and none of 5,500 more', async () => {
  const [first, second] = [makeHost(), makeHost()];
  const triggers = Array.from({ length: 5500 }, (_, index) => ({
    ...{ id: `t${index}`, title: `Title ${index}`, prompt_text: 'go', enabled: false },
    schedule: { mode: 'interval', interval_minutes: 5 },
  }));
  await first.cli(['trigger', 'import', ...LOCAL, first.write({ 'in.json': { triggers } })]);
  await first.cli(['trigger', 'export', ...LOCAL, 'out.json']);
  expect(readFileSync(`${first.root}/out.json`).length).toBeGreaterThan(2 ** 20);
  copyFileSync(`${first.root}/out.json`, `${second.root}/out.json`);
  const imported = await second.cli(['trigger', 'import', ...LOCAL, 'out.json']);
  expect(imported).toMatchObject({ status: 0, stderr: expect.stringContaining('Imported 5500 of 5500') });

  const more = second.write({ 'more.json': { triggers: triggers.map((one) => ({ ...one, id: `more-${one.id}` })) } });
  const refused = await second.cli(['trigger', 'import', ...LOCAL, more]);
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('there would be 11000 triggers') });
  expect(openQueue(second).store.one('SELECT count(*) AS count FROM triggers').count).toBe(5500);
});
