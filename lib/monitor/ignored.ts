import { tryGit } from '../git/run.ts';

/** Those of a folder's files that git ignores, and that so never reach a task. */
export async function ignoredAmong(folder: string, files: string[]): Promise<Set<string>> {
  if (files.length === 0) return new Set();
  // Git reads a name that begins with a colon as a pattern.
  const input = files.map((file) => `./${file}\0`).join('');
  const { stdout } = await tryGit(folder, ['check-ignore', '--stdin', '-z'], { input });
  return new Set(stdout.split('\0').flatMap((file) => (file === '' ? [] : file.slice('./'.length))));
}
