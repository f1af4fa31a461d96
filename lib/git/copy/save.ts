import { warn } from '../../system/dialog.ts';
import { Failure, hasCode, messageOf } from '../../system/errors.ts';
import { quote } from '../../system/quote.ts';
import { toRaw } from '../../system/raw-path.ts';
import { type Allowance, sendLfsObjects, sendReachable, type SideState } from '../exchange/objects.ts';
import {
  copyOf,
  type HostRepository,
  linkedCommit,
  pathOf,
  readRefs,
  submodulesOf,
  withRepository,
  writeRefs,
} from './repositories.ts';
import { Sender } from './send.ts';
import type { CopySite, CopySource, Position } from './source.ts';

/** The most that one turn may add, and the most files that a task may change. */
export const WORK_LIMITS = { bytes: 2 ** 30, files: 250_000 };

const OBJECT_ID = /^[\da-f]{40,64}$/;

type Author = Pick<CopySource, 'id' | 'author' | 'title'>;

/** What one repository has: the commits that its files build on, and the tree of those files. */
interface Found {
  parents: [head: string, ...merging: string[]];
  tree: string;
}

/** Reads a repository's files. `entries` name the commits that stand for its submodules. */
type Reader = (host: HostRepository, entries: string, saved: Position) => Promise<Found>;

/** Brings a copy's work, committed or not, into the host's repository. Gives the commits between which it lies. */
export function saveWork(source: CopySource, site: CopySite): Promise<{ base: string; work: string }> {
  return withRepository(source.checkout, async (top, shellAt) => {
    const shell = shellAt('the workspace', site.link);
    const allowance: Allowance = { bytes: WORK_LIMITS.bytes, exceeded: tooLarge };
    const fetch: Reader = async (host, entries, saved) => {
      const copy = copyOf(host, shell, site);
      const receive = async (wants: string[], haves: string[]): Promise<void> =>
        sendReachable({ from: copy, to: host, isChecked: true, allowance }, wants, [saved.head, saved.work, ...haves]);
      const fetchCommits = async (): Promise<Found['parents']> => {
        const parents = await positionOf(copy, saved.head);
        if (parents.some((id) => id !== saved.head)) await receive(parents, refs.next ? [refs.next] : []);
        return parents;
      };
      const parents = await fetchCommits().catch(async (error: unknown) => {
        if (!hasCode(error, 'git-failed') || /No space left|quota/.test(messageOf(error))) throw error;
        warn(`The task's git was damaged, and is made anew. Its files are kept. ${messageOf(error)}`);
        await new Sender(source, site, shell, shellAt).repair(host, saved);
        return fetchCommits();
      });
      const tree = await filesOf(copy, entries);
      await receive([tree], [`${parents[0]}^{tree}`, `${saved.work}^{tree}`]);
      await sendLfsObjects({ from: copy, to: host, allowance });
      return { parents, tree };
    };

    const refs = await readRefs(top, source.id);
    const { head = source.start.head, work = source.start.work, base: known = source.start.head, next } = refs;
    const found = await readAll(top, source, { head, work }, fetch);
    const base = next && (await contains(top, found.parents, next)) ? next : known;
    // Work that does not build on the base would merge as something other than its diff shows.
    if (!(await contains(top, found.parents, base))) found.parents = [base];
    await refuseTooMany(top, base, found.tree);
    const position = await commit(top, source, found, { head, work });
    await writeRefs(top, source.id, { ...position, base, next: base === next ? undefined : next });
    return { base, work: position.work };
  });
}

/** Puts the uncommitted work of the host's checkout in a commit, and changes neither its files nor its index. */
export function commitUncommitted(source: Author & Pick<CopySource, 'checkout'>, head: string): Promise<Position> {
  return withRepository(source.checkout, async (top) => {
    const read: Reader = async (host, entries) => ({
      parents: [await host.side.git(['rev-parse', '--verify', 'HEAD'])],
      tree: await filesOf(host, entries),
    });
    const { tree } = await readAll(top, source, { head, work: head }, read);
    return commit(top, source, { parents: [head], tree }, { head, work: head });
  });
}

/** Submodules come first, since the repository above each links to the commit that holds its files. */
async function readAll(host: HostRepository, author: Author, saved: Position, read: Reader): Promise<Found> {
  let entries = '';
  for (const submodule of await submodulesOf(host)) {
    const linked = await linkedCommit(host, saved.work, submodule);
    if (!linked) continue;
    const { head = linked, work = linked } = await readRefs(submodule, author.id);
    const earlier = work === linked ? { head, work } : { head: linked, work: linked };
    const found = await readAll(submodule, author, earlier, read).catch((error: unknown) => {
      if (!hasCode(error, 'not-found')) throw error;
    });
    if (!found) continue;
    const position = await commit(submodule, author, found, earlier);
    if (position.work !== linked) await writeRefs(submodule, author.id, position);
    entries += `160000 ${position.work}\t${pathOf(submodule)}\0`;
  }
  return read(host, entries, saved);
}

async function positionOf({ side }: SideState, known: string): Promise<Found['parents']> {
  const { workTree = '', gitDir } = side.location;
  const isGone = gitDir !== `${workTree}/.git` && (await side.shell.run(`ls -A ${quote(toRaw(workTree))} || :`)) === '';
  if (isGone) throw new Failure('not-found', 'The task has removed this submodule.', { fix: 'Go on without it.' });
  const [head = '', ...merging] = (await side.run([['print_position', known]])).trim().split('\n');
  return [checkedId(head), ...merging.slice(0, 1).map(checkedId)];
}

async function filesOf({ side }: SideState, entries: string): Promise<string> {
  const said = (await side.run([['print_files', String(WORK_LIMITS.bytes)]], { input: entries })).trim();
  if (said === 'too-large') throw tooLarge();
  return checkedId(said);
}

/** The same files on the same commit keep the commit that they had. */
async function commit(
  host: HostRepository,
  author: Author,
  { parents, tree }: Found,
  saved: Position,
): Promise<Position> {
  const [head] = parents;
  const trees = await host.side.git(['rev-parse', `${head}^{tree}`, `${saved.work}^{tree}`]);
  const [committed, earlier] = trees.split('\n');
  if (parents.length === 1 && tree === committed) return { head, work: head };
  if (parents.length === 1 && tree === earlier && head === saved.head) return saved;
  const identity = [author.author.name, author.author.email].map(toRaw);
  const making = ['commit_as', ...identity, ...parents.flatMap((id) => ['-p', id]), tree];
  const work = (await host.side.run([making], { input: toRaw(`${author.title}\n`) })).trim();
  // A merge that is under way cannot be restored as one, so a new copy has it committed.
  return { head: parents.length > 1 ? work : head, work };
}

async function contains({ side }: HostRepository, commits: string[], earlier: string): Promise<boolean> {
  return (await side.git(['rev-list', '--max-count=1', earlier, '--not', ...commits])) === '';
}

/** A few small objects can stand for a tree of any size, so the count stops at the limit. */
async function refuseTooMany({ side }: HostRepository, base: string, tree: string): Promise<void> {
  const counting = `git diff-tree -r --name-only --no-renames ${base} ${tree} | head -n ${WORK_LIMITS.files + 1} | wc -l`;
  if (Number(await side.run([['eval', counting]])) > WORK_LIMITS.files)
    throw tooLarge(`changes more than ${WORK_LIMITS.files} files`);
}

function checkedId(text: string): string {
  if (OBJECT_ID.test(text)) return text;
  throw new Failure('git-failed', 'Git in the workspace gave no id.', { fix: 'Have the agent repair it.' });
}

function tooLarge(problem = `adds more than ${WORK_LIMITS.bytes / 2 ** 30} GiB`): Failure {
  return new Failure('too-large', `The work ${problem}, so it was not taken.`, {
    fix: 'Have the large files deleted, or added to .gitignore.',
  });
}
