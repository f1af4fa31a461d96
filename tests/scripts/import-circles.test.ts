import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { ROOT } from '../../scripts/checkout.js';

function check(files: Record<string, string>) {
  const tree = mkdtempSync(path.join(tmpdir(), 'codex-devpod-test-'));
  onTestFinished(() => rmSync(tree, { recursive: true }));
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(path.join(tree, file, '..'), { recursive: true });
    writeFileSync(path.join(tree, file), text);
  }
  return spawnSync(process.execPath, [path.join(ROOT, 'scripts/import-circles.js'), tree], { encoding: 'utf8' });
}

it('fails on circles through every kind of import, and prints each one once', () => {
  const { status, stderr } = check({
    'bin/main.ts': "import '../lib/a.ts';",
    'lib/a.ts': "import type { B } from '../mcp/b.ts';",
    'mcp/b.ts': "const tick = /`/;\nawait import('../gpu-worker/c.ts');",
    'gpu-worker/c.ts': "export * from '../lib/a.ts';",
    'lib/deep/d.ts': "import { e } from './e';",
    'lib/deep/e.ts': "type D = import('./d.js').D;",
  });
  expect(status).toBe(1);
  expect(stderr.split('\n').filter((line) => line.includes('->'))).toEqual([
    'gpu-worker/c.ts -> lib/a.ts -> mcp/b.ts -> gpu-worker/c.ts',
    'lib/deep/d.ts -> lib/deep/e.ts -> lib/deep/d.ts',
  ]);
});

it('passes where two imports only meet, or an import is only mentioned', () => {
  const result = check({
    'lib/a.ts': "import './b.ts';\nimport './c.ts';",
    'lib/b.ts': "import './c.ts';\nimport 'a';\nimport './data.json';",
    'lib/c.ts': `// import './a.ts';\nconst text = "import './a.ts'";`,
  });
  expect(result).toMatchObject({ status: 0, stdout: '', stderr: '' });
});
