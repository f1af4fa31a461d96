import path from 'node:path';
import { git, tryGit } from '../git/run.ts';
import { peek } from '../system/files.ts';
import type { Repository, RepositoryFolders, Worktree } from './repository.ts';

export const REFLOG_BYTES = 64 * 2 ** 20;
export const LOG = ['log', '--format=%h %s', '--max-count=1000'];
/** The revisions that a worktree's branch may have been merged into. */
const BASES = ['HEAD', 'HEAD@{upstream}', 'refs/remotes/origin/HEAD'];
/** With this many commits ahead, git counts them for each worktree apart. */
const GRAPH_LIMIT = 10_000;

/** Undefined if there is no such commit. */
export async function commitOf({ main }: RepositoryFolders, revision: string): Promise<string | undefined> {
  const { status, stdout } = await tryGit(main, ['rev-parse', '--quiet', '--verify', `${revision}^{commit}`]);
  return status === 0 ? stdout.trim() : undefined;
}

/** How the main checkout names a worktree's HEAD, even once its folder is gone. */
export function headOf({ admin }: Worktree): string {
  return `worktrees/${path.basename(admin)}/HEAD`;
}

/** For each worktree, the number of commits that the main checkout lacks. Null where git cannot tell. */
export async function commitsAhead({ main }: Repository, worktrees: Worktree[]): Promise<(number | null)[]> {
  const heads = worktrees.map(headOf);
  if (heads.length === 0) return [];
  // Two commands serve all worktrees, since starting git costs more than the counting does.
  const input = ['HEAD', ...heads, ''].join('\n');
  const walk = ['rev-list', '--parents', `--max-count=${GRAPH_LIMIT}`, '--ignore-missing', ...heads, '^HEAD', '--'];
  const [resolved, graph] = await Promise.all([
    tryGit(main, ['cat-file', '--batch-check'], { input }),
    tryGit(main, walk),
  ]);
  const [base, ...tips] = linesOf(resolved.stdout).map((line) => /^(\w+) commit \d+$/.exec(line)?.[1]);
  const lines = linesOf(graph.stdout).map((line) => line.split(' '));
  if (base && tips.length === heads.length && graph.status === 0 && lines.length < GRAPH_LIMIT) {
    const parents = new Map(lines.map(([commit = '', ...others]) => [commit, others]));
    return tips.map((tip) => (tip === undefined ? null : countReachable(tip, parents)));
  }
  const counts = [];
  for (const head of heads) {
    const { status, stdout } = await tryGit(main, ['rev-list', '--count', `HEAD..${head}`, '--']);
    counts.push(status === 0 ? Number(stdout) : null);
  }
  return counts;
}

/** How many of the commits in `parents` are `tip` or its ancestors. */
function countReachable(tip: string, parents: Map<string, string[]>): number {
  const reached = new Set([tip]);
  for (const commit of reached) for (const parent of parents.get(commit) ?? []) reached.add(parent);
  return [...reached].filter((commit) => parents.has(commit)).length;
}

/** The commits that only this branch has. A push does not count as merged, but a squash or a rebase does. */
export async function unmergedCommits(repository: Repository, branch: string): Promise<string[]> {
  const tip = await commitOf(repository, `refs/heads/${branch}`);
  if (!tip) return [];
  const others = [`--exclude=${branch}`, '--branches', `--exclude=*/${branch}`, '--remotes', 'HEAD'];
  const commits = linesOf(await git(repository.main, [...LOG, '--ignore-missing', tip, '--not', ...others, '--']));
  if (commits.length === 0) return [];
  for (const base of BASES) if (await addsNothing(repository, base, tip)) return [];
  return commits;
}

/** Whether the branch made changes, and `base` has every one of them. */
async function addsNothing({ main }: Repository, base: string, tip: string): Promise<boolean> {
  const merged = await tryGit(main, ['merge-tree', '--write-tree', base, tip]);
  if (merged.status !== 0 || merged.stdout !== (await git(main, ['rev-parse', `${base}^{tree}`]))) return false;
  return (await git(main, ['diff-tree', '--name-only', '--merge-base', base, tip, '--'])) !== '';
}

/** The commits among these revisions and their ancestors that no branch or tag reaches. */
export async function commitsOnNoBranch({ main }: Repository, revisions: string[]): Promise<string[]> {
  const kept = ['--not', '--branches', '--remotes', '--tags', '--'];
  return revisions.length === 0 ? [] : linesOf(await git(main, [...LOG, '--ignore-missing', ...revisions, ...kept]));
}

/** The detached commits that the worktree has switched away from. Only its own reflog still names them. */
export function abandonedHeads({ admin }: Worktree): string[] {
  const reflog = peek(path.join(admin, 'logs/HEAD'), REFLOG_BYTES)?.toString() ?? '';
  const moves = [...reflog.matchAll(/\tcheckout: moving from ([\da-f]{40,64}) to /g)];
  return [...new Set(moves.map(([, commit = '']) => commit))].slice(-1000);
}

export function linesOf(output: string): string[] {
  return output.split('\n').filter(Boolean);
}
