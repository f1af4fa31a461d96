import { overlapsWith } from './overlap.ts';
import type { Side } from './side.ts';

/** A path that differs between two trees, with its mode and object in the second. */
interface Change {
  file: string;
  entry: string;
}

/** Adds the workspace's changes to the host's tree, except at paths that both changed. `isWhole`: there were none. */
export async function mergeStaged(
  host: Side,
  trees: { base: string; ours: string; theirs: string },
): Promise<{ tree: string; isWhole: boolean }> {
  const ours = await changesBetween(host, trees.base, trees.ours);
  const theirs = await changesBetween(host, trees.base, trees.theirs);
  const same = new Set(ours.map(lineOf));
  const isTaken = overlapsWith(ours.map(({ file }) => file));
  const others = theirs.filter((change) => !same.has(lineOf(change)));
  const taken = others.filter(({ file }) => !isTaken(file));
  const tree = await host.run([['edit_tree', trees.ours]], { input: taken.map(lineOf).join('') });
  return { tree: tree.trim(), isWhole: taken.length === others.length };
}

/** Whether the step from the tree `staged` to `next` replaces an entry that the user staged, and nobody committed. */
export async function replacesStaged(
  host: Side,
  trees: { committed: string | undefined; userIndex: string; staged: string; next: string },
): Promise<boolean> {
  const committed = trees.committed || (await host.git(['hash-object', '-t', 'tree', '--stdin']));
  // `git gc` may have dropped a tree that no ref reaches.
  const byUser = await changesBetween(host, committed, trees.userIndex).catch(() =>
    changesBetween(host, committed, trees.staged),
  );
  const entries = new Set(byUser.filter(({ entry }) => !entry.startsWith('000000')).map(lineOf));
  return (await changesBetween(host, trees.next, trees.staged)).some((change) => entries.has(lineOf(change)));
}

async function changesBetween(side: Side, from: string, to: string): Promise<Change[]> {
  const listing = await side.git(['diff-tree', '-r', '-z', '--no-renames', '--ignore-submodules=none', from, to]);
  return [...listing.matchAll(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]+)\0/g)].map(([, mode, id, file = '']) => ({
    file,
    entry: `${mode} ${id}`,
  }));
}

function lineOf({ file, entry }: Change): string {
  return `${entry}\t${file}\0`;
}
