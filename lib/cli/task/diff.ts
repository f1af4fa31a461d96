import { createWriteStream, mkdtempSync, rmSync } from 'node:fs';
import path from 'node:path';
import { Readable } from 'node:stream';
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
import { commitsOf, type Task } from '../../tasks/task.ts';
import type { Invocation } from '../command.ts';
import { emphasized } from '../output.ts';
import { nameIn, openTasks } from './lookup.ts';

const STYLES = [
  [/^(diff |index |--- (a\/|\/dev)|\+\+\+ (b\/|\/dev))/, 'bold'],
  [/^@@/, 'cyan'],
  [/^\+/, 'green'],
  [/^-/, 'red'],
] as const;
const MEDIA = 'png jpg jpeg gif webp avif ico pdf mp3 mp4 wav webm ttf otf woff woff2 zip gz'.split(' ');

interface Form {
  options: string[];
  paths: string[];
}

/** A pipe gets a patch that `git apply` takes. A terminal gets one in which no character can hide text. */
export async function diff(invocation: Invocation): Promise<void> {
  const task = openTasks(invocation.cleanup).requireOne(nameIn(invocation));
  const { base, work } = commitsOf(task);
  const { stdout } = process;
  if (task.progress.isUnsaved) warn('The last turn is not in this, since its work is not saved yet.');
  if (base === work) return note(`${task.name} has changed nothing.`);

  const patch = Readable.from(patchOf(task, formsFor(invocation)), { objectMode: false });
  await (stdout.isTTY ? page(patch, invocation) : pipeline(patch, stdout, { end: false })).catch((error: unknown) => {
    if (!hasCode(error, 'EPIPE')) throw error;
  });
  const caution = await runsOnHostText(task);
  if (caution) warn(caution);
}

/** One NUL byte makes git take a program for binary and leave it out, so a terminal gets all but media as text. */
function formsFor({ options }: Invocation): Form[] {
  if (options.stat) return [{ options: [`--stat=${process.stdout.columns || 80}`], paths: [] }];
  if (!process.stdout.isTTY) return [{ options: ['--binary'], paths: [] }];
  return [
    { options: ['--patch', '--text'], paths: MEDIA.map((ending) => `:(exclude,icase)*.${ending}`) },
    { options: ['--patch'], paths: MEDIA.map((ending) => `:(icase)*.${ending}`) },
  ];
}

async function* patchOf(task: Task, forms: Form[]): AsyncGenerator<Buffer> {
  const { base, work } = commitsOf(task);
  const command = [
    '-c',
    'core.quotePath=false',
    'diff-tree',
    '-r',
    '-M',
    '--submodule=diff',
    '--ignore-submodules=none',
  ];
  for (const { options, paths } of forms) {
    const git = await startGit(repositoryFolder(task), [...command, ...options, base, work, '--', ...paths]);
    const said = keepTail(git.stderr);
    yield* git.stdout;
    if ((await git.exited) !== 0)
      throw new Failure('git-failed', `Cannot show ${task.name}: ${said()}`, {
        fix: 'Check the repository with `git fsck`.',
      });
  }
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
    yield lines.map((line) => `${styled(line.replace(/\r$/, '␍').split('\t').map(shown).join('\t'))}\n`).join('');
  }
}

function styled(line: string): string {
  const style = STYLES.find(([start]) => start.test(line))?.[1];
  return style ? emphasized(line, style) : line;
}
