import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { IMAGES, removeContainersOf } from '../../tests/support/docker.ts';
import type { Host } from '../../tests/support/host.ts';
import { greetExecServer, roundTrip, type RunCommand } from '../exec-client.ts';
import { writeFiles } from '../files-tree.ts';
import type { Group } from '../group.ts';
import { type Contender, interleave, inTime, notDone } from '../measure.ts';
import { connectToOurRelay } from '../our-relay.ts';
import type { Row } from '../table.ts';
import { FULL_ACCESS, serveModel } from '../turn.ts';

const SIZES = [
  { name: '100 files', files: 100, refs: 10 },
  { name: '100,000 files and 10,000 refs', files: 100_000, refs: 10_000 },
];
/** A model takes longer than this between two commands. Meanwhile the exchange confirms its own writes. */
const THINKING_MS = 1200;

type Size = (typeof SIZES)[number];

/**
 * Ours: `echo`, and a commit of one file, through the built CLI's relay, until the relay reports its end. Commits are
 * 1.2 s apart, and each must be on the host by then.
 * Baseline: the same in a container that has the host's `.git`.
 */
export const git: Group = {
  needsDocker: true,
  async measure(host) {
    await serveModel(host);
    host.write({ 'home/.gitconfig': '[user]\nname = T\nemail = t@example.com\n[gc]\nauto = 0\n' });
    const rows: Row[] = [];
    for (const size of SIZES) {
      const [own, shared] = [await open(host, size, 'own'), await open(host, size, 'shared')];
      const quiet = await interleave(
        { ours: roundTrip(own.run), theirs: roundTrip(shared.run) },
        { runs: 201, warmUps: 50, restMs: 0 },
      );
      const commits = await interleave({ ours: own.commit, theirs: shared.commit }, { runs: 11, restMs: THINKING_MS });
      const row = { baseline: 'The same with `--git shared`', unit: 'ms' } as const;
      rows.push(
        { ...row, path: `a command that leaves git alone, ${size.name}`, target: { plus: 1 }, ...quiet },
        { ...row, path: `a command that commits, ${size.name}`, target: { plus: 150 }, ...commits },
      );
    }
    return rows;
  },
};

async function open(host: Host, size: Size, mode: string): Promise<{ run: RunCommand; commit: Contender }> {
  const name = `${mode}-${size.files}`;
  const folder = path.dirname(host.write({ [`${name}/.devcontainer.json`]: { image: IMAGES.debian } }));
  const sh = (script: string): string =>
    execFileSync('sh', ['-ec', script], { cwd: folder, env: host.env, encoding: 'utf8' }).trim();
  writeFiles(folder, size.files);
  // Each tag has a commit of its own, as in a repository with a long history.
  const history = String.raw`seq ${size.refs} | awk '{ print "commit refs/heads/main\nmark :" $1 "\ncommitter T <t@example.com> " $1 " +0000\ndata 0\nreset refs/tags/v" $1 "\nfrom :" $1 }' | git fast-import --quiet`;
  sh(`git init -qb main; ${history}; git add -A; git commit -qm First; git gc -q`);
  removeContainersOf(folder);
  const args = ['-w', folder, '--runtime', 'docker', '--git', mode];
  const first = await host.cli(['--yes', ...FULL_ACCESS, ...args, 'exec', 'go']);
  if (first.status !== 0) throw notDone(`The first turn failed: ${first.stderr}`);
  const run = await inTime(greetExecServer(await connectToOurRelay(host, args)), 'The relay');
  let count = 0;
  const commit = async (): Promise<number> => {
    const script = `cd /workspaces/${name} && echo ${++count} >package-0/folder-0/file-0 &&
      git -c user.name=T -c user.email=t@example.com -c gc.auto=0 commit -qam change-${count}`;
    const elapsed = await run(['/bin/sh', '-c', script], 0);
    // The branch is read at once, so that an exchange that came late would show.
    const tip = readFileSync(path.join(folder, '.git/refs/heads/main'), 'utf8').trim();
    if (sh(`git log -1 --format=%s ${tip}; git diff --cached --name-only`) === `change-${count}`) return elapsed;
    throw notDone('A commit was not on the host when its command had ended.');
  };
  return { run, commit };
}
