import { readFileSync } from 'node:fs';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

const shellScriptsAsText = {
  name: 'shell-scripts-as-text',
  load: (file) => (file.endsWith('.sh') ? `export default ${JSON.stringify(readFileSync(file, 'utf8'))}` : undefined),
};

// These mostly wait, for an outage to end or a limit to pass. Started first, they do so beside the others' work.
const WAITING = /survival|leftovers/;

class WaitingFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).toSorted((a, b) => WAITING.test(b.moduleId) - WAITING.test(a.moduleId));
  }
}

export default defineConfig({
  plugins: [shellScriptsAsText],
  test: {
    include: ['tests/**/*.test.ts'],
    setupFiles: ['tests/support/user.ts'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 4,
    sequence: { sequencer: WaitingFirst },
  },
});
