import { spawnSync } from 'node:child_process';
import { expect, it } from 'vitest';

it.each(['bench', 'stress'])('`npm run %s` loads all its code, and refuses a word that it does not know', (script) => {
  const { status, stderr } = spawnSync(process.execPath, [`scripts/${script}.js`, '--unknown'], { encoding: 'utf8' });
  expect(stderr).toContain('--unknown');
  expect(status).toBe(2);
});
