import { expect, it } from 'vitest';
import { locateFolder } from '../../../lib/automation/monitor/locate.ts';
import { localLink } from '../../../lib/link/local-link.ts';

it.runIf(process.platform === 'linux')('finds a folder that it cannot write to', async () => {
  const folder = `/proc/${process.pid}/task`;
  expect(await locateFolder(folder, { runtime: 'ssh', link: localLink(), directory: '/usr' }, 'test')).toBe(folder);
});
