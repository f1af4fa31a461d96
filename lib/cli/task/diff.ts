import { createWriteStream, mkdtempSync, rmSync } from 'node:fs';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { startGit, tryGit } from '../../git/run.ts';
import { note, warn } from '../../system/dialog.ts';
import { Failure, hasCode } from '../../system/errors.ts';
import { temporaryFolder } from '../../system/paths.ts';
import { shown } from '../../system/printable.ts';
import { keepTail } from '../../system/processes.ts';
import { startInForeground } from '../../system/tether.ts';
import { runsOnHostText } from '../../tasks/finish/changes.ts';
import { repositoryFolder } from '../../tasks/finish/repository.ts';
import { commitsOf } from '../../tasks/task.ts';
import type { Invocation } from '../command.ts';
import { emphasized } from '../output.ts';
import { nameIn, openTasks } from './lookup.ts';

const STYLES = [
  [/^(diff |index |--- (a\/|\/dev)|\+\+\+ (b\/|\/dev))/, 'bold'],
  [/^@@/, 'cyan'],
  [/^\+/, 'green'],
  [/^-/, 'red'],
] as const;

/** A pipe gets a patch that `git apply` takes. A terminal gets one in which no character can hide text. */
export async function diff(invocation: Invocation): Promise<void> {
  const task = openTasks(invocation.cleanup).requireOne(nameIn(invocation));
  const { base, work } = commitsOf(task);
  const { stdout } = process;
  if (task.progress.isUnsaved) warn('The last turn is not in this, since its work is not saved yet.');
  if (base === work) return note(`${task.name} has changed nothing.`);

  const form = invocation.options.stat
    ? [`--stat=${stdout.columns || 80}`]
    : ['--patch', ...(stdout.isTTY ? [] : ['--binary'])];
  const args = [
    '-c',
    'core.quotePath=false',
    'diff-tree',
    '-r',
    '-M',
    '--submodule=diff',
    '--ignore-submodules=none',
    ...form,
    base,
    work,
  ];
  const git = await startGit(repositoryFolder(task), args);
  const said = keepTail(git.stderr);
  const isWhole = await (
    stdout.isTTY ? page(git.stdout, invocation) : pipeline(git.stdout, stdout, { end: false })
  ).then(
    () => true,
    (error: unknown) => {
      if (!hasCode(error, 'EPIPE')) throw error;
    },
  );
  if (isWhole && (await git.exited) !== 0)
    throw new Failure('git-failed', `Cannot show ${task.name}: ${said()}`, {
      fix: 'Check the repository with `git fsck`.',
    });
  const caution = await runsOnHostText(task);
  if (caution) warn(caution);
}

async function page(patch: Readable, { cleanup, runInForeground }: Invocation): Promise<void> {
  const folder = mkdtempSync(path.join(temporaryFolder(), 'codex-devpod-diff-'));
  cleanup.add(() => rmSync(folder, { recursive: true, force: true }));
  const file = path.join(folder, 'patch');
  await pipeline(readable(patch), createWriteStream(file));
  // Outside any repository, git names the pager that the user has chosen.
  const pager = (await tryGit('/', ['var', 'GIT_PAGER'])).stdout.trim() || 'cat';
  const env = { LESS: 'FRX', LV: '-c', ...process.env };
  await runInForeground(startInForeground('/bin/sh', ['-c', `exec <"$0"; ${pager}`, file], { env }));
}

async function* readable(patch: Readable): AsyncGenerator<string> {
  let unfinished = '';
  for await (const chunk of patch.setEncoding('utf8')) {
    const lines = (chunk as string).split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    yield lines.map((line) => `${styled(line.replace(/\r$/, '').split('\t').map(shown).join('\t'))}\n`).join('');
  }
}

function styled(line: string): string {
  const style = STYLES.find(([start]) => start.test(line))?.[1];
  return style ? emphasized(line, style) : line;
}
