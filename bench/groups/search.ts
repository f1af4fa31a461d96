import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { IMAGES, startContainer } from '../../tests/support/docker.ts';
import { CLI, CODEX, type Host } from '../../tests/support/host.ts';
import type { Group } from '../group.ts';
import { interleave, notDone } from '../measure.ts';
import { onTestFinished } from '../scope.ts';
import { FULL_ACCESS, ourTurn, serveModel } from '../turn.ts';

const MAKE_FILES = `for a in $(seq 100); do for b in $(seq 10); do
  mkdir -p package$a/module$b && (cd package$a/module$b && touch $(seq -f "file$a-$b-%g.ts" 100))
done; done`;
/** Its name sorts last, so ours finds it only once all the names have arrived. */
const QUERY = 'file99-9-99';
const FOUND = /file99-9-99\.ts +package99/;
const PATIENCE_MS = 120_000;

export const search: Group = {
  needsDocker: true,
  async measure(host) {
    const { config } = await serveModel(host);
    const project = path.join(host.root, 'project');
    mkdirSync(project);
    execFileSync('sh', ['-c', MAKE_FILES], { cwd: project });
    const trust = `projects.${JSON.stringify(project)}.trust_level = "trusted"\n`;
    host.write({ [path.join(host.codexHome, 'config.toml')]: config + trust });
    const container = startContainer(IMAGES.debian, '--volume', `${project}:/project:ro`);
    const select = ['-w', `docker:${container}`, '--user', 'dev', '--workdir', '/project'];
    await ourTurn(host, container, select)();

    const theirs = await openTui(host, 'theirs', [CODEX, '--no-daemon', '--cd', project, ...FULL_ACCESS]);
    const ours = await openTui(host, 'ours', [process.execPath, CLI, ...FULL_ACCESS, ...select]);
    const first = { ours: [await ours()], theirs: [await theirs()] };
    const against = { baseline: 'Codex on the host, same files', unit: 'ms' } as const;
    return [
      { path: '`@` in 100,000 files', ...against, ...(await interleave({ ours, theirs }, { runs: 9 })) },
      { path: '`@` in 100,000 files, at once in the first run', ...against, ...first },
    ];
  },
};

/** Starts a real TUI. What it gives times a search, from the keys to the file's name on the screen. */
async function openTui(host: Host, name: string, command: string[]): Promise<() => Promise<number>> {
  const socket = ['-u', '-f', '/dev/null', '-S', path.join(host.root, name)];
  const tmux = (...args: string[]): string =>
    execFileSync('tmux', [...socket, ...args], { env: host.env, encoding: 'utf8' });
  tmux('new-session', '-d', '-x', '160', '-y', '50', '-c', host.root, ...command);
  onTestFinished(() => spawnSync('tmux', [...socket, 'kill-server']));

  async function shows(fits: (screen: string) => boolean, limitMs: number): Promise<boolean> {
    for (const end = performance.now() + limitMs; performance.now() < end; await sleep(10)) {
      if (fits(tmux('capture-pane', '-p'))) return true;
    }
    return false;
  }
  const failure = (): Error => notDone(`The TUI (${name}) did not find ${QUERY}:\n${tmux('capture-pane', '-p')}`);

  if (!(await shows((screen) => /· \/.*project/.test(screen), PATIENCE_MS))) throw failure();
  return async () => {
    const startedAt = performance.now();
    // A search sees the files that there were when it began, so a user would type it again.
    while (performance.now() - startedAt < PATIENCE_MS) {
      tmux('send-keys', '-l', `@${QUERY}`);
      const isFound = await shows((screen) => FOUND.test(screen), 3000);
      const elapsed = performance.now() - startedAt;
      tmux('send-keys', '-N', String(QUERY.length + 1), 'BSpace');
      await shows((screen) => !screen.includes('Mentions'), PATIENCE_MS);
      if (isFound) return elapsed;
    }
    throw failure();
  };
}
