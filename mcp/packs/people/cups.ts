import type { Store } from '../../../lib/store/database.ts';
import { isAlive, thisOwner } from '../../../lib/store/owners.ts';
import { usageFailure } from '../../../lib/system/errors.ts';
import { quotaFailure } from '../../frame/tool-store.ts';

export const CUPS = 10;
const MOST_LEASES = 100;
const MINE = 'cooler = @cooler AND session = @session AND conversationId = @conversationId';

/** A conversation that holds or wants cups, and the cooler that it uses. */
export interface CupHolder {
  cooler: string;
  session: string;
  conversationId: string;
}

interface Lease extends CupHolder {
  owner: string;
  count: number;
  expiresAt: number;
}

/** A lease counts until it expires, or the process that took it ends. */
export function cupsAt(store: Store, { cooler, session, conversationId }: CupHolder): { held: number; free: number } {
  const leases = store
    .all<Lease>('SELECT * FROM cups WHERE cooler = ? AND expiresAt > ?', cooler, Date.now())
    .filter(({ owner }) => isAlive(owner));
  const own = leases.find((lease) => lease.session === session && lease.conversationId === conversationId);
  return { held: own?.count ?? 0, free: leases.reduce((free, { count }) => free - count, CUPS) };
}

/** Takes all `count` cups or none. Gives the time at which the holder's whole lease now ends. */
export function takeCups(store: Store, holder: CupHolder, count: number, leaseMs: number): number | undefined {
  return store.transaction(() => {
    const { held, free } = cupsAt(store, holder);
    if (held + count > CUPS) throw usageFailure(`You hold ${held} of this cooler's ${CUPS} cups.`, 'Take fewer.');
    if (held + count === 0) throw usageFailure('You have no lease here to renew.', 'Take cups again.');
    if (count > free) return undefined;
    store.run('DELETE FROM cups WHERE expiresAt <= ?', Date.now());
    if (held === 0 && store.all('SELECT 1 FROM cups WHERE session = ?', holder.session).length >= MOST_LEASES) {
      throw quotaFailure(`This session has ${MOST_LEASES} leases, which is the limit.`, 'Recycle some cups.');
    }
    const lease: Lease = { ...holder, owner: thisOwner(), count: held + count, expiresAt: Date.now() + leaseMs };
    store.run('REPLACE INTO cups VALUES (@cooler, @owner, @session, @conversationId, @count, @expiresAt)', lease);
    return lease.expiresAt;
  });
}

/** Gives back at most `most` of the holder's own cups, and says how many. */
export function recycle(store: Store, holder: CupHolder, most: number): number {
  return store.transaction(() => {
    const count = Math.min(most, cupsAt(store, holder).held);
    store.run(`UPDATE cups SET count = count - @count WHERE ${MINE}`, { ...holder, count });
    store.run('DELETE FROM cups WHERE count = 0');
    return count;
  });
}

export function recycleAll(store: Store, session: string): void {
  store.run('DELETE FROM cups WHERE session = ?', session);
}
