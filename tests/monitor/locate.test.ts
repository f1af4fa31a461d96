import { expect, it } from 'vitest';
import { localLink } from '../../lib/link/local-link.ts';
import { locateFolder } from '../../lib/monitor/locate.ts';

it.runIf(process.platform === 'linux')('finds a folder that it cannot write to', async () => {
  const folder = `/proc/${process.pid}/task`;
  expect(await locateFolder(folder, { runtime: 'ssh', link: localLink(), directory: '/usr' }, 'test')).toBe(folder);
});
