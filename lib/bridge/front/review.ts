import type { ReviewTarget } from '../../codex/protocol.ts';
import { RpcError } from '../../codex/rpc.ts';
import { execCommand } from './commands.ts';
import type { FrontClient, Handler } from './handler.ts';

/** What to review. `focus` is ours: Codex takes either a target or the user's words, and not both. */
export interface Review {
  target: ReviewTarget;
  focus?: string;
}

/**
 * Codex would look for the merge base on the host. The TUI's lists of branches and commits are empty unless the
 * workspace mounts the project, so `/review NAME` stands in for them.
 */
export const startReview: Handler<'review/start'> = async (given, client, method) => {
  const { focus, ...params } = given as typeof given & Review;
  const target = await resolveTarget(params.target, client);
  if (!focus) return client.call(method, { ...params, target });
  return client.call(method, { ...params, target: { type: 'custom', instructions: `${inWords(target)}\n\n${focus}` } });
};

function inWords(target: ReviewTarget): string {
  if (target.type === 'custom') return target.instructions;
  const subject = target.type === 'commit' ? `commit ${target.sha}` : 'the staged, unstaged and untracked changes';
  return `Review ${subject}. List the findings by priority.`;
}

async function resolveTarget(target: ReviewTarget, client: FrontClient): Promise<ReviewTarget> {
  const git = async (...words: string[]): Promise<string | undefined> => {
    const { exitCode, stdout } = await execCommand({ command: ['git', ...words] }, client);
    return exitCode === 0 ? stdout.trim() : undefined;
  };
  const commitOf = (name: string): Promise<string | undefined> =>
    git('rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`).catch(() => undefined);

  async function against(branch: string): Promise<ReviewTarget> {
    // A local branch is often behind the one that it follows, which is what the changes will be merged into.
    const tips = (await Promise.all([commitOf(branch), commitOf(`${branch}@{upstream}`)])).flatMap((tip) => tip ?? []);
    const base = tips.length > 0 && (await git('merge-base', 'HEAD', ...tips));
    if (!base) throw new RpcError(`The workspace has no branch ${branch} that shares history with HEAD.`);
    const instructions = `Review the changes against ${branch}, which \`git diff ${base}\` shows. List the findings by priority.`;
    return { type: 'custom', instructions };
  }

  if (target.type === 'baseBranch') return against(String(target.branch));
  if (target.type === 'commit') {
    const sha = await commitOf(String(target.sha));
    if (!sha) throw new RpcError(`The workspace has no commit ${target.sha}.`);
    return { ...target, sha };
  }
  const name = target.type === 'custom' ? String(target.instructions).trim() : '';
  const sha = /^[^\s-]\S*$/.test(name) && (await commitOf(name));
  if (!sha) return target;
  const isBranch = name !== 'HEAD' && (await git('rev-parse', '--symbolic-full-name', name));
  if (isBranch) return against(name);
  return { type: 'commit', sha, title: (await git('log', '-1', '--format=%s', sha)) ?? null };
}
