import { hasCode } from '../../system/errors.ts';
import { toRaw } from '../../system/raw-path.ts';
import { fetchWork } from './fetch.ts';
import { type Found, newAllowance, readFiles } from './files.ts';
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

type Author = Pick<CopySource, 'id' | 'author' | 'title'>;

/** Reads a repository's files. `entries` name the commits that stand for its submodules. */
type Reader = (host: HostRepository, entries: string, saved: Position) => Promise<Found>;

/** Brings a copy's work, committed or not, into the host's repository. Gives the commits between which it lies. */
export function saveWork(source: CopySource, site: CopySite): Promise<{ base: string; work: string }> {
  return withRepository(source.checkout, async (top, shellAt) => {
    const shell = shellAt('the workspace', site.link);
    const sender = new Sender(source, site, shell, shellAt);
    const { start, id } = source;
    const { head = start.head, work = start.work, base: known = start.head, next } = await readRefs(top, id);
    const allowance = newAllowance();
    const fetch: Reader = (host, entries, saved) => {
      const haves = host === top ? [known, ...(next ? [next] : [])] : [];
      const repair = (position: Position): Promise<void> => sender.repair(host, position);
      return fetchWork({ id, host, copy: copyOf(host, shell, site), allowance, saved, haves }, entries, repair);
    };

    const found = await readAll(top, source, { head, work }, fetch);
    const base = next && (await contains(top, found.parents, next)) ? next : known;
    // Work that does not descend from the base is put on top of it, so that a merge brings what the diff shows.
    if (!(await contains(top, found.parents, base))) found.parents = [base];
    if (base !== start.head) found.tree = await withSubmodulesOf(top, base, found.tree);
    const position = await commit(top, source, found, { head, work });
    await writeRefs(top, id, { ...position, base, next: base === next ? undefined : next });
    return { base, work: position.work };
  });
}

/** Puts the uncommitted work of the host's checkout in a commit, and changes neither its files nor its index. */
export function commitUncommitted(source: Author & Pick<CopySource, 'checkout'>, head: string): Promise<Position> {
  const committing = async (top: HostRepository): Promise<Position> => {
    const { tree } = await readAll(top, source, { head, work: head }, (host, entries) => readFiles(host, entries));
    return commit(top, source, { parents: [head], tree }, { head, work: head });
  };
  // Without its filter, a file that is meant to be encrypted would be committed in the clear.
  return withRepository(source.checkout, committing, { keepsFilters: true });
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

/** Moves submodules that are behind `base` up to it. A merge does not update them, which would look like a revert. */
async function withSubmodulesOf(host: HostRepository, base: string, tree: string): Promise<string> {
  let entries = '';
  for (const submodule of await submodulesOf(host)) {
    const [wanted, found] = [await linkedCommit(host, base, submodule), await linkedCommit(host, tree, submodule)];
    if (wanted && found && wanted !== found && (await contains(submodule, [wanted], found)))
      entries += `160000 ${wanted}\t${pathOf(submodule)}\0`;
  }
  return entries ? (await host.side.run([['edit_tree', tree]], { input: entries })).trim() : tree;
}

/** Commits the uncommitted files. If they and their parent are unchanged, the saved commit is reused. */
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
