import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { durationOf } from '../../lib/cli/duration.ts';
import { actFor, caller } from '../../lib/system/caller.ts';
import { GRACE_MS, MOST_RECORDED, planSlots } from '../../lib/triggers/plan.ts';
import { scheduleOf, slotAfter, slotsAfter } from '../../lib/triggers/schedule.ts';
import { startTicking } from '../../lib/triggers/tick.ts';

const at = Date.parse;
const HOUR = 3_600_000;
const slots = (written, from, count) =>
  slotsAfter(scheduleOf({ timezone: 'America/New_York', ...written }, at(from)), at(from), count).map((slot) =>
    new Date(slot).toISOString().slice(5, 16),
  );

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

describe.each(['UTC', 'America/New_York', 'Australia/Lord_Howe'])('on a host in %s', (zone) => {
  test('a daily time runs once on the days that skip it and repeat it', () => {
    vi.stubEnv('TZ', zone);
    expect(slots({ mode: 'daily', time: '2:30' }, '2027-03-13T00:00Z', 3)).toEqual([
      '03-13T07:30',
      '03-14T07:30',
      '03-15T06:30',
    ]);
    expect(slots({ mode: 'cron', expression: '30 2 * * *' }, '2027-03-13T00:00Z', 3)).toEqual([
      '03-13T07:30',
      '03-14T07:00',
      '03-15T06:30',
    ]);
    for (const written of [
      { mode: 'daily', time: '01:30' },
      { mode: 'cron', expression: '30 1 * * *' },
    ])
      expect(slots(written, '2027-11-06T00:00Z', 3)).toEqual(['11-06T05:30', '11-07T05:30', '11-08T06:30']);
  });

  test('every 15 minutes has no gap at either change', () => {
    vi.stubEnv('TZ', zone);
    for (const written of [
      { mode: 'interval', interval_minutes: 15 },
      { mode: 'cron', expression: '*/15 * * * *' },
    ]) {
      for (const start of [at('2027-03-14T04:00Z'), at('2027-11-07T04:00Z')]) {
        const schedule = scheduleOf({ ...written, timezone: 'America/New_York' }, start);
        expect(slotsAfter(schedule, start, 20)).toEqual(
          Array.from({ length: 20 }, (_, n) => start + (n + 1) * 900_000),
        );
      }
    }
  });

  test("a time with no offset is in the trigger's zone, which is the host's unless named", () => {
    vi.stubEnv('TZ', zone);
    expect(slots({ mode: 'Once', at: '2027-07-01 09:00' }, '2027-01-01T00:00Z', 3)).toEqual(['07-01T13:00']);
    expect(scheduleOf({ mode: 'daily', time: '09:00' }, 0).timezone).toBe(zone);
  });
});

test('day of month and weekday are alternatives, as in cron', () => {
  expect(slots({ mode: 'cron', expression: '0 7 6 * mon' }, '2027-01-02T00:00Z', 3)).toEqual([
    '01-04T12:00',
    '01-06T12:00',
    '01-11T12:00',
  ]);
});

test.each([
  [{ mode: 'once', at: '2027-11-07T01:30' }, 'twice or never'],
  [{ mode: 'once', at: '2027-03-14T02:30' }, 'twice or never'],
  [{ mode: 'once', at: '2027-02-30T02:30' }, 'not a date'],
  [{ mode: 'once', at: '03/04/2027 09:00' }, 'not a date'],
  [{ mode: 'daily', time: '24:00' }, 'not a time of day'],
  [{ mode: 'daily' }, 'needs "time"'],
  [{ mode: 'daily', time: '9:00', timezone: 'IST' }, 'several time zones'],
  [{ mode: 'daily', time: '9:00', timezone: 'Mars/Olympus' }, 'no time zone'],
  [{ mode: 'interval', interval_minutes: NaN }, 'cannot be NaN'],
  [{ mode: 'cron', expression: '0 0 30 2 *' }, 'no date matches'],
  [{ mode: 'cron', expression: '61 * * * *' }, 'cron expression'],
])('refuses %j', (written, message) => {
  expect(() => scheduleOf({ timezone: 'America/New_York', ...written }, at('2027-01-01'))).toThrow(message);
});

test('a length of time needs its unit', () => {
  expect(['90m', '1H 30min', '1.5 hours'].map((text) => durationOf(text, '--every'))).toEqual([5.4e6, 5.4e6, 5.4e6]);
  for (const text of ['90', '', '0s', '-5m', '1h30', '2 months'])
    expect(() => durationOf(text, '--every')).toThrow('--every cannot');
});

const START = fc
  .tuple(fc.constantFrom('2027-03-13', '2027-03-27', '2027-04-03', '2027-11-06'), fc.nat(48 * HOUR))
  .map(([day, ms]) => at(day) + ms);
const ZONE = fc.constantFrom('UTC', 'America/New_York', 'America/Nuuk', 'Australia/Lord_Howe');
const WRITTEN = fc.oneof(
  fc.record({ mode: fc.constant('interval'), interval_minutes: fc.constantFrom(7.3, 45, 1000) }),
  fc.record({ mode: fc.constant('daily'), time: fc.constantFrom('00:00', '01:45', '02:15', '23:30') }),
  fc.record({ mode: fc.constant('cron'), expression: fc.constantFrom('*/20 * * * *', '30 1,2 * * *', '0 */3 * * *') }),
);

test('however the ticks fall, each slot is planned once, and only the latest of a tick runs', () => {
  const gaps = fc.array(fc.oneof(fc.nat(HOUR), fc.nat(11 * HOUR)), { maxLength: 8 });
  fc.assert(
    fc.property(
      WRITTEN,
      ZONE,
      START,
      gaps,
      fc.constantFrom('latest', 'skip'),
      (written, timezone, start, steps, catchUp) => {
        const schedule = scheduleOf({ ...written, timezone }, start);
        let [now, nextDueAt] = [start, slotAfter(schedule, start)];
        const seen = [];
        for (const step of steps) {
          const planned = planSlots({ schedule, catchUp, nextDueAt, plannedAt: now }, (now += step));
          const latest = planned.slots.at(-1);
          const runs = latest && (catchUp === 'latest' || now - latest.at <= GRACE_MS);
          expect(planned.slots.filter(({ skip }) => !skip)).toEqual(runs ? [latest] : []);
          seen.push(...planned.slots.map((slot) => slot.at));
          nextDueAt = planned.nextDueAt;
        }
        expect(seen.every((slot) => slot <= now)).toBe(true);
        expect([...seen, nextDueAt]).toEqual(slotsAfter(schedule, start, seen.length + 1));
        expect(nextDueAt).toBe(slotAfter(schedule, now));
      },
    ),
    { seed: 5, numRuns: 120 },
  );
});

test('after years, the records are bounded and the very latest slot runs', () => {
  fc.assert(
    fc.property(WRITTEN, ZONE, START, (written, timezone, now) => {
      const start = at('2020-01-01');
      const schedule = scheduleOf({ ...written, timezone }, start);
      const planned = planSlots(
        { schedule, catchUp: 'latest', nextDueAt: slotAfter(schedule, start), plannedAt: start },
        now,
      );
      const [summary, latest] = planned.slots.slice(-2);
      expect(planned.slots).toHaveLength(MOST_RECORDED + 1);
      expect(summary.skip).toContain(`any other before ${new Date(latest.at).toISOString()}`);
      expect(latest).toEqual({ at: slotAfter(schedule, latest.at - 1), skip: undefined });
      expect(latest.at).toBeLessThanOrEqual(now);
      expect(planned.nextDueAt).toBe(slotAfter(schedule, now));
    }),
    { seed: 5, numRuns: 20 },
  );
});

test("a schedule with no zone gets its caller's, whatever this process's is", () => {
  const zoneFor = (TZ) => actFor({ ...caller(), env: { TZ } }, () => scheduleOf({ mode: 'daily', time: '3:00' }, 0));
  expect(['Asia/Tokyo', ':Europe/Oslo'].map((name) => zoneFor(name).timezone)).toEqual(['Asia/Tokyo', 'Europe/Oslo']);
});

test('the tick goes on through midnight, a sleep of months and a clock that is set back', async () => {
  vi.useFakeTimers({ now: at('2027-12-31T23:59:50Z') });
  let ticks = 0;
  const stop = startTicking(() => ticks++);
  const ticksIn = async (ms) => ((ticks = 0), await vi.advanceTimersByTimeAsync(ms), ticks);
  expect(await ticksIn(20_500)).toBe(20);
  for (const jump of [200 * 24 * HOUR, -HOUR]) {
    vi.setSystemTime(Date.now() + jump);
    expect(await ticksIn(20_000)).toBe(20);
  }
  stop();
  expect(await ticksIn(5000)).toBe(0);
});
