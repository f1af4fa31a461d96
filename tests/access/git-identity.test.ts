import fc from 'fast-check';
import { expect, it } from 'vitest';
import { gitSetUp } from '../../lib/access/git.ts';
import { runScript } from '../../lib/link/link.ts';
import { localLink } from '../../lib/link/local-link.ts';
import { REMOTE_ACCOUNT } from '../../lib/workspace/abilities.ts';
import { makeHost } from '../support/host.ts';

it('hands git any one-line name as it is, and as nothing but a name', async () => {
  const host = makeHost();
  const names = fc.string({ unit: fc.constantFrom(...`a é\t"'\\$\`#;[]=%(`), minLength: 1 });
  const property = fc.asyncProperty(names, async (name) => {
    const setUp = gitSetUp({ abilities: REMOTE_ACCOUNT }, { name, email: '' });
    const text = `${setUp}\ngit config --system --no-includes --null --get-regexp '^[^i]'`;
    const { stdout } = await runScript(localLink(host.env), { text, variables: { session: host.root } });
    expect(stdout).toBe(`user.name\n${name}\0`);
  });
  await fc.assert(property, { seed: 13, numRuns: 50 });
});
