import { expect, it } from 'vitest';
import { localLink } from '../../lib/link/local-link.ts';
import { locateFolder } from '../../lib/monitor/locate.ts';
import { REMOTE_ACCOUNT } from '../../lib/workspace/abilities.ts';

it.runIf(process.platform === 'linux')('finds a folder that it cannot write to', async () => {
  const folder = `/proc/${process.pid}/task`;
  expect(await locateFolder(folder, { abilities: REMOTE_ACCOUNT, link: localLink(), directory: '/usr' }, 'test')).toBe(
    folder,
  );
});
