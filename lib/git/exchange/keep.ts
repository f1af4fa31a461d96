import { shownRaw } from '../../system/raw-path.ts';
import type { SideState } from './objects.ts';
import { changesFor, type ExchangePlan, valueIn } from './plan.ts';
import { HEAD, headCommit, INDEX, isRef, objectOf, STASH } from './snapshot.ts';
import { replacesStaged } from './staged.ts';

const KEPT_REFS = 'refs/codex-devpod/';

/** A value that a plan replaces. */
interface Replaced {
  key: string;
  id: string;
  /** The start of a sentence that tells the user what happened to the value. */
  news: string;
}

/**
 * Gives a ref on the host to each value that the plan would leave unreachable: the host's that the workspace deleted
 * or rewrote, and the workspace's that were overruled. Returns a line for the user about each.
 */
export async function keepReplaced(
  plan: ExchangePlan,
  { host, workspace, userIndex }: { host: SideState; workspace: SideState; userIndex: string | undefined },
): Promise<string[]> {
  const changes = changesFor(plan, host.items);
  const replaced = (keys: string[], { items }: SideState, newsOf: (key: string) => string): Replaced[] =>
    keys.flatMap((key) => {
      const id = key === INDEX ? undefined : objectOf(key, items.get(key));
      return id ? { key, id, news: newsOf(key) } : [];
    });
  const lost = await unreachable(plan, host, [
    ...replaced(changes, host, (key) => rewriteNews(key, plan, host)),
    ...replaced(plan.overruled, workspace, (key) => conflictNews(key, host)),
  ]);
  const [staged, next] = [host.items.get(INDEX), plan.agreed.get(INDEX)];
  if (userIndex && staged && next && changes.includes(INDEX)) {
    if (await replacesStaged(host.side, { committed: host.headTree, userIndex, staged, next }))
      lost.push({ key: INDEX, id: staged, news: 'The workspace replaced what you had staged. That' });
  }
  const overruled = plan.overruled.includes(INDEX) ? workspace.items.get(INDEX) : undefined;
  if (overruled && overruled !== workspace.headTree)
    lost.push({ key: INDEX, id: overruled, news: "What is staged on the host stands. The workspace's" });

  const lines = lost.length > 0 ? await keep(host, lost) : [];
  const branch = workspace.items.get(HEAD) ?? '';
  if (plan.overruled.includes(HEAD) && isRef(branch))
    lines.push(`The workspace's switch to ${shortName(branch)} was undone: the host's checkout stands.`);
  return lines;
}

/** A kept ref is never overwritten, since a workspace could craft another object whose id has the same prefix. */
async function keep(host: SideState, lost: Replaced[]): Promise<string[]> {
  const listing = await host.side.git(['for-each-ref', '--format=%(refname) %(objectname) %(tree)', KEPT_REFS]);
  const kept = new Map(listing.split('\n').map((line) => [line.split(' ')[0], line]));
  const creations: string[] = [];
  const lines: string[] = [];
  for (const { key, id, news } of lost) {
    const refOf = (digits: number): string => `${KEPT_REFS}${labelOf(key)}-${id.slice(0, digits)}`;
    const ref = refOf((kept.get(refOf(8))?.includes(` ${id}`) ?? true) ? 8 : id.length);
    if (!kept.has(ref)) creations.push(`create ${ref} ${key === INDEX ? await commitOfStaged(host, id) : id}\n`);
    kept.set(ref, ` ${id}`);
    lines.push(`${news} is kept as ${shortName(ref)}.`);
  }
  await host.side.run([['update_refs']], { input: creations.join('') });
  return lines;
}

/** A commit stays reachable through a branch, or through a new value of its own kind. A tag is an object of its own. */
async function unreachable(
  plan: ExchangePlan,
  { side, items }: SideState,
  candidates: Replaced[],
): Promise<Replaced[]> {
  const notReachedBy = async (keys: string[], some: Replaced[]): Promise<Replaced[]> => {
    const keepers = keys.flatMap((key) => objectOf(key, valueIn(plan, items, key)) ?? []);
    const input = [...some.map(({ id }) => id), ...keepers.map((id) => `^${id}`), ''].join('\n');
    const commits = new Set((await side.git(['rev-list', '--stdin'], input)).split('\n'));
    return some.filter(({ key, id }) => key.startsWith('refs/tags/') || commits.has(id));
  };
  const kindOf = ({ key }: Replaced): string => /^(refs\/)?\w+/.exec(key)?.[0] ?? key;
  let rewritten: Replaced[] = [];
  for (const kind of new Set(candidates.map(kindOf))) {
    const some = candidates.filter((one) => kindOf(one) === kind);
    const keys = some.map(({ key }) => key);
    rewritten = rewritten.concat(await notReachedBy(keys, some));
  }
  if (rewritten.length === 0) return [];
  const branches = [...items.keys(), ...plan.agreed.keys()].filter((key) => key.startsWith('refs/heads/'));
  return notReachedBy(branches, rewritten);
}

function commitOfStaged({ side, items }: SideState, tree: string): Promise<string> {
  const parent = headCommit(items);
  return side.git(['commit-tree', '--no-gpg-sign', '-m', 'Staged changes', ...(parent ? ['-p', parent] : []), tree]);
}

function rewriteNews(key: string, plan: ExchangePlan, { items }: SideState): string {
  if (key === HEAD) return 'The workspace left a commit that is on no branch. It';
  if (key.startsWith(STASH)) return `The workspace dropped the stash "${shownRaw(items.get(key) ?? '')}". It`;
  if (plan.agreed.get(key) === undefined) return `The workspace deleted ${shortName(key)}. It`;
  return `The workspace rewrote ${shortName(key)}. What it was`;
}

function conflictNews(key: string, { elsewhere }: SideState): string {
  const folder = elsewhere.get(key);
  const cause = folder === undefined ? 'changed on both sides' : `is checked out in ${shownRaw(folder)}`;
  return `${shortName(key)} ${cause}, so the host's stands. The workspace's`;
}

/** A label is one short path component, so that kept refs never collide as a file and a folder. */
function labelOf(key: string): string {
  if (!isRef(key)) return key === INDEX ? 'staged' : key === HEAD ? 'detached' : 'stash';
  return key
    .replace(/^refs\/\w+\//, '')
    .replaceAll(/[^\w-]+/g, '-')
    .slice(0, 100);
}

/** A ref's name as a person would type it. */
function shortName(ref: string): string {
  return shownRaw(ref.replace(/^refs\/(heads\/|tags\/|remotes\/)?/, ''));
}
