import { overlapsWith } from './overlap.ts';
import {
  HEAD,
  headCommit,
  INDEX,
  isRef,
  isRefName,
  type Items,
  remoteNames,
  type Snapshot,
  SPARSE,
  stashesIn,
  UPSTREAM,
} from './snapshot.ts';

/** The state that both sides are to reach. It lists only items on which the sides and the base disagree. */
export interface ExchangePlan {
  /** Undefined deletes the item. */
  agreed: Map<string, string | undefined>;
  /** The items that the workspace changed, and for which the host's value stands. */
  overruled: string[];
  /** Both sides changed the index, so their trees must be merged. Until then `agreed` holds the host's tree. */
  mergesIndex: boolean;
  /** The stashes that both sides are to have: the host's, and on top of them the workspace's new ones. */
  stashes: Items;
}

/** Decides each item three ways, against the last agreed `base`. If both sides changed it, the host's value wins. */
export function planExchange(base: Items, host: Snapshot, workspace: Snapshot): ExchangePlan {
  const plan: ExchangePlan = { agreed: new Map(), overruled: [], mergesIndex: false, stashes: new Map() };
  const [ours, theirs] = [host.items, workspace.items];
  const hostHasMoved = positionOf(ours) !== positionOf(base);
  const isBusy = Boolean(host.operation ?? workspace.operation);
  const checkout = new Set([HEAD, INDEX, SPARSE, ...[base, ours, theirs].map((items) => items.get(HEAD))]);
  const remotes = remoteNames(host);

  const overrule = (key: string): void => {
    plan.agreed.set(key, ours.get(key));
    if (theirs.get(key) !== base.get(key) && theirs.get(key) !== ours.get(key)) plan.overruled.push(key);
  };
  // A branch that moved under a checkout of the host would leave that checkout's files and index behind.
  const isHostsAlone = (key: string): boolean => host.elsewhere.has(key) || (hostHasMoved && key === ours.get(HEAD));

  for (const key of differingKeys(base, ours, theirs)) {
    if (!mayCross(key, host, workspace, remotes)) continue;
    const isNew = !ours.has(key) && !base.has(key);
    // The workspace may have remotes of its own.
    if (isNew && key.startsWith('refs/remotes/') && !remotes.some((name) => key.startsWith(`refs/remotes/${name}/`)))
      continue;
    // A merge, rebase or the like belongs to the side that began it.
    if (isBusy && checkout.has(key)) continue;
    if (ours.get(key) === base.get(key) && !isHostsAlone(key)) plan.agreed.set(key, theirs.get(key));
    else overrule(key);
  }
  for (const key of collidingRefs(plan, ours)) overrule(key);
  plan.stashes = stashesIn(new Map([...stashesIn(ours), ...plan.agreed]));
  if (isBusy) return plan;

  // HEAD, its branch and the index cross together, and only if the workspace can keep its position.
  const branch = theirs.get(HEAD) ?? '';
  const canStay = !hostHasMoved && !host.elsewhere.has(branch) && valueIn(plan, ours, branch) === theirs.get(branch);
  const hasMoved = positionOf(theirs) !== positionOf(base) && positionOf(theirs) !== positionOf(ours);
  if (hasMoved && !canStay) {
    plan.overruled = plan.overruled.filter((key) => key !== HEAD && key !== INDEX);
    // The branch that the host stays on must not move either.
    const kept = [HEAD, INDEX, ours.get(HEAD) ?? HEAD].filter((key) => !plan.overruled.includes(key));
    for (const key of new Set(kept)) if (plan.agreed.has(key)) overrule(key);
  } else plan.mergesIndex = plan.overruled.includes(INDEX) && base.has(INDEX);
  return plan;
}

/** An item's value once the plan is carried out. */
export function valueIn({ agreed }: ExchangePlan, current: Items, key: string): string | undefined {
  return agreed.has(key) ? agreed.get(key) : current.get(key);
}

/** The keys whose value the plan changes on a side. */
export function changesFor({ agreed }: ExchangePlan, current: Items): string[] {
  return [...agreed].flatMap(([key, value]) => (value === current.get(key) ? [] : key));
}

/** The workspace's keys come first and keep their order, because that is the order of its stashes. */
function differingKeys(base: Items, ours: Items, theirs: Items): Set<string> {
  const keys = new Set<string>();
  for (const [key, value] of theirs) if (value !== ours.get(key) || value !== base.get(key)) keys.add(key);
  for (const items of [ours, base]) for (const key of items.keys()) if (!theirs.has(key)) keys.add(key);
  return keys;
}

function positionOf(items: Items): string {
  return `${items.get(HEAD)} ${headCommit(items)}`;
}

/** An upstream crosses only as the name of one of the host's remotes. A URL in its place could hold a token. */
function mayCross(key: string, host: Snapshot, workspace: Snapshot, remotes: string[]): boolean {
  if (host.symbolicRefs.has(key) || workspace.symbolicRefs.has(key)) return false;
  if (!key.startsWith(UPSTREAM)) return true;
  return [host, workspace].every(({ items }) => {
    const [remote = '.', ...merge] = items.get(key)?.split('\n') ?? ['.', 'refs/none'];
    return (remote === '.' || remotes.includes(remote)) && isRefName(merge.join('\n'));
  });
}

/** The workspace's new refs that git could not keep beside the host's, such as `fix/a` beside `fix`. */
function collidingRefs(plan: ExchangePlan, ours: Items): string[] {
  const added = changesFor(plan, ours).filter((key) => isRef(key) && !ours.has(key));
  if (added.length === 0) return [];
  return added.filter(overlapsWith([...ours.keys()].filter((key) => valueIn(plan, ours, key) !== undefined)));
}
