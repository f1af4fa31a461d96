import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import path from 'node:path';
import { IMAGES, startContainer } from '../../tests/support/docker.ts';
import { CLI, CODEX, type Host } from '../../tests/support/host.ts';
import type { Group } from '../group.ts';
import { interleave } from '../measure.ts';
import { openTui, PATIENCE_MS, trustProject } from '../tui.ts';
import { FULL_ACCESS, ourTurn, serveModel } from '../turn.ts';

const MAKE_FILES = `for a in $(seq 100); do for b in $(seq 10); do
  mkdir -p package$a/module$b && (cd package$a/module$b && touch $(seq -f "file$a-$b-%g.ts" 100))
done; done`;
/** Its name sorts last, so ours finds it only once all the names have arrived. */
const QUERY = 'file99-9-99';
const RETYPE_MS = 500;
const FOUND = /file99-9-99\.ts +package99/;

/**
 * Ours: from typing `@` and a name in the real TUI to seeing the file.
 * Baseline: plain Codex on the same files.
 */
export const search: Group = {
  needsDocker: true,
  async measure(host) {
    const model = await serveModel(host);
    const project = path.join(host.root, 'project');
    mkdirSync(project);
    execFileSync('sh', ['-c', MAKE_FILES], { cwd: project });
    trustProject(host, model, project);
    const container = startContainer(IMAGES.debian, '--volume', `${project}:/project:ro`);
    const select = ['-w', `docker:${container}`, '--user', 'dev', '--workdir', '/project'];
    await ourTurn(host, container, select)();

    const theirs = await searcher(host, [CODEX, '--no-daemon', '--cd', project, ...FULL_ACCESS]);
    const ours = await searcher(host, [process.execPath, CLI, ...FULL_ACCESS, ...select]);
    const first = { ours: [await ours()], theirs: [await theirs()] };
    const against = { baseline: 'Codex on the host, same files', unit: 'ms' } as const;
    return [
      { path: '`@` in 100,000 files', ...against, ...(await interleave({ ours, theirs }, { runs: 9 })) },
      { path: '`@` in 100,000 files, at once in the first run', ...against, ...first },
    ];
  },
};

/** What it gives times a search, from the keys to the file's name on the screen. */
async function searcher(host: Host, command: string[]): Promise<() => Promise<number>> {
  const { tmux, shows, failure } = await openTui(host, command);
  return async () => {
    const startedAt = performance.now();
    // A search sees the files that there were when it began, so a user would type it again.
    while (performance.now() - startedAt < PATIENCE_MS) {
      tmux('send-keys', '-l', `@${QUERY}`);
      const isFound = await shows((screen) => FOUND.test(screen), RETYPE_MS);
      const elapsed = performance.now() - startedAt;
      tmux('send-keys', '-N', String(QUERY.length + 1), 'BSpace');
      await shows((screen) => !screen.includes('Mentions'), PATIENCE_MS);
      if (isFound) return elapsed;
    }
    throw failure(`find ${QUERY}`);
  };
}
