import { randomInt, randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Store } from '../../../lib/store/database.ts';
import { Failure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { poll } from '../../../lib/system/poll.ts';
import { isoUtc } from '../../../lib/triggers/times.ts';
import { foldText } from '../../frame/fuzzy.ts';
import { withToolStore } from '../../frame/tool-store.ts';
import { type PackHost, type Tool, tool, type ToolCall } from '../../frame/tool.ts';
import { type CupHolder, CUPS, cupsAt, recycle, recycleAll, takeCups } from './cups.ts';

const location = z
  .string()
  .trim()
  .min(1)
  .max(100)
  .default('Miami')
  .describe('Which cooler: any name that agents agree on.');

export function waterCoolerTools(host: PackHost): Tool[] {
  const sessionId = randomUUID();
  let hasTaken = false;
  function visit(
    name: string,
    call: ToolCall,
    work: (store: Store, holder: CupHolder) => Fields | Promise<Fields>,
  ): Promise<Fields> {
    const holder = { cooler: foldText(name), session: sessionId, conversationId: call.conversationId ?? '' };
    return withToolStore(async (store) => {
      const result = await work(store, holder);
      const { held, free } = cupsAt(store, holder);
      return { ...result, cups_held: held, cups_free: free };
    });
  }
  return [
    tool({
      name: 'wait_at_water_cooler',
      description: 'Waits, at no cost in tokens. Use it between checks on something slow.',
      input: z.strictObject({
        duration_seconds: z.number().positive().max(3600).optional().describe('Default: from 10 to 20, at random.'),
        until_cups_free: z.int().min(1).max(CUPS).optional().describe('End early once this many cups are free.'),
        update_interval: z.number().min(0.1).max(3600).default(2).describe('Seconds between looks at the cups.'),
        location_name: location,
      }),
      effect: 'reads',
      run: ({ duration_seconds: seconds = randomInt(10, 21), until_cups_free: wanted, ...input }, call) =>
        visit(input.location_name, call, async (store, holder) => {
          const started = Date.now();
          const areFree = (): boolean => wanted !== undefined && cupsAt(store, holder).free >= wanted;
          const pace = { limitMs: seconds * 1000, everyMs: input.update_interval * 1000, signal: call.signal };
          const isEarly = await poll(areFree, pace);
          return {
            status: isEarly ? 'cups_free' : 'complete',
            requested_duration: seconds,
            actual_duration: (Date.now() - started) / 1000,
            started: isoUtc(started),
            finished: isoUtc(Date.now()),
          };
        }),
    }),
    tool({
      name: 'take_cups',
      description: `Takes turns with the other agents on this machine. Each cooler has ${CUPS} cups; take all ${CUPS} to have what it stands for to yourself. You hold them until you recycle them, the lease ends or your session does.`,
      input: z.strictObject({
        count: z.int().min(0).max(CUPS).default(1).describe('0 only renews your lease.'),
        location_name: location,
        lease_seconds: z.int().min(1).max(7200).default(600).describe('From now, for all that you hold there.'),
        wait_seconds: z.int().min(0).max(3600).default(60).describe('How long to wait for enough to be free.'),
      }),
      effect: 'changes',
      run: ({ count, location_name: name, lease_seconds: lease, wait_seconds: wait }, call) =>
        visit(name, call, async (store, holder) => {
          if (!hasTaken) host.cleanup.add(() => withToolStore((last) => recycleAll(last, sessionId)));
          hasTaken = true;
          const waiting = { limitMs: wait * 1000, signal: call.signal };
          const expiresAt = await poll(() => takeCups(store, holder, count, lease * 1000), waiting);
          if (expiresAt) return { cups_taken: count, expires_at: isoUtc(expiresAt) };
          const message = `You got no cups: ${cupsAt(store, holder).free} of ${CUPS} are free.`;
          throw new Failure('no-cups', message, { fix: 'Try again with a longer `wait_seconds`.' });
        }),
    }),
    tool({
      name: 'recycle_cups',
      description: 'Gives back cups that you took, so that other agents can have them.',
      input: z.strictObject({
        count: z.int().min(1).max(20).default(1).describe('At most this many.'),
        location_name: location,
      }),
      effect: 'changes',
      run: ({ count, location_name: name }, call) =>
        visit(name, call, (store, holder) => ({ cups_recycled: recycle(store, holder, count) })),
    }),
  ];
}
