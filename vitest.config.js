import { readFileSync } from 'node:fs';
import { defineConfig } from 'vitest/config';

const shellScriptsAsText = {
  name: 'shell-scripts-as-text',
  load: (file) => (file.endsWith('.sh') ? `export default ${JSON.stringify(readFileSync(file, 'utf8'))}` : undefined),
};

export default defineConfig({
  plugins: [shellScriptsAsText],
  test: { include: ['tests/**/*.test.ts'], testTimeout: 120_000, hookTimeout: 120_000, maxWorkers: 3 },
});
