import { readFileSync } from 'node:fs';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

const shellScriptsAsText = {
  name: 'shell-scripts-as-text',
  load: (file) => (file.endsWith('.sh') ? `export default ${JSON.stringify(readFileSync(file, 'utf8'))}` : undefined),
};

// These take long, but Vitest goes by a file's size. Started last, they would leave the other workers with nothing to do.
const LONG = /survival|leftovers|e2e\/(bulk|runtimes)|whisper-cpp|transcription\/container/;

class LongFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).toSorted((a, b) => LONG.test(b.moduleId) - LONG.test(a.moduleId));
  }
}

export default defineConfig({
  plugins: [shellScriptsAsText],
  test: {
    include: ['tests/**/*.test.ts'],
    setupFiles: ['tests/support/user.ts'],
    // The workers share the cores, so a test can take several times as long as it does alone.
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 40_000 } },
    maxWorkers: 4,
    sequence: { sequencer: LongFirst },
  },
});
