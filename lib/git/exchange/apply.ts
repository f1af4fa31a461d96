import type { SideState } from './objects.ts';
import { changesFor, type ExchangePlan } from './plan.ts';
import { HEAD, INDEX, isRef, type Items, SPARSE, STASH, stashesIn, UPSTREAM } from './snapshot.ts';

/** Applies a plan to a side that has its objects already. A step fails if its item has changed since the snapshot. */
export async function applyPlan(plan: ExchangePlan, { side, items }: SideState): Promise<void> {
  const changes = changesFor(plan, items);
  const valueOf = (key: string): string => plan.agreed.get(key) ?? '';
  const isDeleted = (key: string): boolean => plan.agreed.get(key) === undefined;
  const change = (command: string, key: string): string[][] =>
    changes.includes(key) ? [[command, items.get(key) ?? '', valueOf(key)]] : [];
  const refs = changes.filter(isRef);
  const deletions = refs.filter(isDeleted).map((ref) => `delete ${ref} ${items.get(ref)}\n`);
  const updates = refs
    .filter((ref) => !isDeleted(ref))
    .map((ref) =>
      items.has(ref) ? `update ${ref} ${valueOf(ref)} ${items.get(ref)}\n` : `create ${ref} ${valueOf(ref)}\n`,
    );
  const upstreams = changes
    .filter((key) => key.startsWith(UPSTREAM))
    .flatMap((key) => {
      const values = plan.agreed.get(key)?.split('\n') ?? [];
      const section = `branch.${key.slice(UPSTREAM.length)}`;
      return ['remote', 'merge'].map((name, at) => ['set_config', `${section}.${name}`, ...values.slice(at, at + 1)]);
    });

  // One transaction cannot delete `fix` and make `fix/a`.
  if (deletions.length > 0) await side.run([['update_refs']], { input: deletions.join('') });
  const steps = [
    ...change('set_index', INDEX),
    ...(updates.length > 0 ? [['update_refs']] : []),
    ...change('set_head', HEAD),
    ...stashCommands(items, plan.stashes),
    ...upstreams,
  ];
  if (steps.length > 0) await side.run(steps, { input: updates.join('') });
  if (changes.includes(SPARSE)) {
    const [mode = '', patterns] = valueOf(SPARSE).split(/\n(.*)/s);
    await side.run([['set_sparse', mode]], { input: patterns });
  }
}

/** Git adds a stash only on top, so stashes that are out of order are dropped and stored again. */
function stashCommands(items: Items, wanted: Items): string[][] {
  const order = [...wanted];
  const present = [...stashesIn(items).keys()];
  const staying = new Set<string>();
  for (const key of present) if (key === order[staying.size]?.[0]) staying.add(key);
  const idOf = (key: string): string => key.slice(STASH.length);
  return [
    ...present.filter((key) => !staying.has(key)).map((key) => ['drop_stash', idOf(key)]),
    ...order.slice(staying.size).map(([key, message]) => ['store_stash', idOf(key), message || 'stash']),
  ];
}
