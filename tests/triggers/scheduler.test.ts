import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { listRuns } from '../../lib/runs/history.ts';
import { Cleanup } from '../../lib/system/cleanup.ts';
import { submitNow, waitsBehind } from '../../lib/triggers/run-now.ts';
import { fireDue } from '../../lib/triggers/scheduler.ts';
import { Triggers } from '../../lib/triggers/triggers.ts';
import { LAUNCH, newRun, openQueue, startWorker } from '../support/automation.ts';
import { makeHost } from '../support/host.ts';

const START = Date.parse('2027-05-01T00:00:00Z');
const HOUR = 3_600_000;
const HOURLY = { mode: 'interval', interval_minutes: 60, timezone: 'Europe/Oslo' };
const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 10 });

function setUp() {
  const host = makeHost();
  host.enter();
  const queue = openQueue(host);
  const triggers = new Triggers(queue);
  const add = (more = {}) =>
    triggers.create({ title: 'Job', prompt: 'go', schedule: HOURLY, launch: LAUNCH, creator: 'user', ...more }, START);
  /** A tick of a scheduler whose runs stay queued. */
  const tick = (hours, { on = queue, submit = (run) => on.add(run), ...options } = {}) => {
    const troubles = [];
    fireDue({ queue: on, submit, emit: (_, message) => troubles.push(message) }, options, () => START + hours * HOUR);
    return troubles;
  };
  const runs = (trigger) =>
    listRuns(queue.store, { source: trigger && `trigger:${trigger.id}`, limit: 1000 }).reverse();
  const states = (trigger) => runs(trigger).map(({ state }) => state);
  const finishAll = () =>
    listRuns(queue.store, { state: 'queued', limit: 9 }).forEach(({ id }) => queue.finish(id, { state: 'succeeded' }));
  return { host, queue, triggers, add, tick, runs, states, finishAll };
}

test('a jump over three slots gives one run or none, by policy, and a second scheduler adds nothing', () => {
  const { host, triggers, add, tick, runs, states } = setUp();
  const [latest, skip] = [add(), add({ catchUp: 'skip' })];
  const once = add({ schedule: { mode: 'once', at: '2027-05-01T01:00Z' } });
  for (const on of [openQueue(host), openQueue(host)]) expect(tick(3.5, { on })).toEqual([]);
  expect(states(latest)).toEqual(['skipped', 'skipped', 'queued']);
  expect(states(skip)).toEqual(['skipped', 'skipped', 'skipped']);
  expect(states(once)).toEqual(['queued']);
  expect(runs(latest).at(-1).title).toBe('Job, 2027-05-01T05:00:00+02:00');
  expect(triggers.list().map(({ nextDueAt }) => nextDueAt)).toEqual([START + 4 * HOUR, START + 4 * HOUR, undefined]);
});

test('whatever the clock does, every slot up to now has exactly one record, and none runs twice', () => {
  const { triggers, add, tick, runs, finishAll } = setUp();
  fc.assert(
    fc.property(fc.array(fc.integer({ min: 0, max: 200 }), { minLength: 1, maxLength: 8 }), (tenths) => {
      const trigger = add();
      const ran = new Set();
      for (const hours of tenths.map((tenth) => tenth / 10)) {
        tick(hours, {
          submit: (run) => {
            const id = triggers.queue.add(run);
            if (id !== undefined) expect(ran.size).toBe(ran.add(run.uniqueKey).size - 1);
            return id;
          },
        }).forEach((trouble) => expect.fail(trouble));
        finishAll();
        const recorded = runs(trigger).map(({ uniqueKey }) => (Date.parse(uniqueKey.split('@')[1]) - START) / HOUR);
        expect(recorded.filter((slot) => slot <= hours).sort((a, b) => a - b)).toEqual(
          Array.from({ length: Math.floor(hours) }, (_, n) => n + 1),
        );
        expect(triggers.get(trigger.id).nextDueAt).toBe(START + (Math.floor(hours) + 1) * HOUR);
      }
      triggers.remove(trigger.id);
    }),
    { seed: 5, numRuns: 25 },
  );
});

test('a clock that was a year ahead does not silence the trigger once it is put right', () => {
  const { add, tick, runs, finishAll } = setUp();
  add();
  for (const hours of [8760, 0.5, 1]) {
    finishAll();
    tick(hours);
  }
  expect(runs().map(({ state, title }) => `${state} ${title}`)).toEqual([
    'succeeded Job, 2028-04-30T02:00:00+02:00',
    'queued Job, 2027-05-01T03:00:00+02:00',
  ]);
});

test('a failure half-way records nothing, leaves the slots due and stops no other trigger', () => {
  const { queue, add, tick, states } = setUp();
  const [broken, sound] = [add({ prompt: 'broken' }), add()];
  const submit = (run) => (run.prompt === 'broken' ? expect.fail('disk full') : queue.add(run));
  expect(tick(2, { submit })).toEqual([`trigger ${broken.id}: disk full`]);
  expect([states(broken), states(sound)]).toEqual([[], ['skipped', 'queued']]);
  tick(2);
  expect(states(broken)).toEqual(['skipped', 'queued']);
});

test('one run waits for a workspace that is down, takes on an edit, and is cancelled with its trigger', () => {
  const { triggers, add, tick, runs, states } = setUp();
  const { id } = add();
  for (const hours of [1, 2, 3]) tick(hours);
  expect(states()).toEqual(['queued', 'skipped', 'skipped']);
  expect(runs()[1].error).toBe('Run 1 of this trigger is still waiting.');
  triggers.update(id, { prompt: 'better', launch: { ...LAUNCH, name: 'other' } }, START + 3 * HOUR);
  expect(runs()[0]).toMatchObject({ prompt: 'better', launch: { name: 'other' } });
  triggers.enable(id, false, START + 3 * HOUR);
  for (const hours of [2, 9]) tick(hours);
  triggers.enable(id, true, START + 9.5 * HOUR);
  tick(10);
  expect(states().filter((state) => state !== 'skipped')).toEqual(['cancelled', 'queued']);
});

test('a trigger that is removed during its run stays removed, and its retry is dropped', async () => {
  const { queue, triggers, add, tick, states } = setUp();
  const trigger = add({ retries: 2 });
  let fail;
  const worker = startWorker(queue, { answer: () => new Promise((_, reject) => (fail = reject)) });
  const submit = (run) => worker.submit(run);
  tick(1, { submit });
  await eventually(() => expect(states()).toEqual(['running']));
  tick(2, { submit });
  triggers.remove(trigger.id);
  fail(new Error('no'));
  await eventually(() => expect(states()).toEqual(['failed', 'cancelled']));
  triggers.save(trigger);
  tick(5, { submit });
  expect([triggers.list(), states()]).toEqual([[], ['failed', 'cancelled']]);
});

test.each([
  ['new', 2],
  ['shared', 1],
])('with %s conversations, runs never overlap', async (conversation, distinct) => {
  const { queue, triggers, add, runs, states } = setUp();
  const trigger = add({ conversation });
  const worker = startWorker(queue);
  for (const occasion of ['first', 'second']) worker.submit(triggers.runOf(trigger, START, occasion));
  await eventually(() => expect(states()).toEqual(['succeeded', 'succeeded']));
  const [first, second] = runs();
  expect(second.startedAt).toBeGreaterThanOrEqual(first.endedAt);
  expect(new Set([first.conversationId, second.conversationId]).size).toBe(distinct);
});

test("fire_on_reload fires on add and on enable only, and a monitor's scheduler keeps to its workspace", () => {
  const { triggers, add, tick, states, finishAll } = setUp();
  const { id } = add({ tags: ['fire_on_reload'] });
  tick(0.1, { workspaceKey: 'another' });
  expect(states()).toEqual([]);
  for (const hours of [0.1, 0.2]) {
    tick(hours, { workspaceKey: LAUNCH.key });
    finishAll();
  }
  for (const enabled of [true, false, true]) {
    triggers.enable(id, enabled, START + 0.3 * HOUR);
    tick(0.3);
  }
  expect(states()).toEqual(['succeeded', 'queued']);
});

test('fills in every variable, and names an unknown one', () => {
  const { add, tick, runs } = setUp();
  const names =
    'now_iso now_local trigger_time trigger_id trigger_title trigger_description created_at created_by.id created_by.name watch_root session_id';
  const prompt = names.replaceAll(/\S+/g, '{{$&}}').replaceAll(' ', '|');
  const schedule = { mode: 'daily', time: '03:00', timezone: 'europe/oslo' };
  const { id } = add({
    prompt,
    schedule,
    description: '<{{now_iso}}>',
    createdBy: { id: 'ops', name: 'Ops' },
    folder: '/a b',
  });
  tick(1);
  expect(runs()[0].prompt).toBe(
    `2027-05-01T01:00:00.000Z|2027-05-01T03:00:00+02:00|03:00|${id}|Job|<{{now_iso}}>|2027-05-01T00:00:00.000Z|ops|Ops|/a b|`,
  );
  expect(() => add({ prompt: '{{now}}' })).toThrow('unknown variable, {{now}}');
});

test('slots that were due when a trigger is rescheduled still get their records', () => {
  const { triggers, add, states } = setUp();
  const { id } = add();
  triggers.update(id, { title: 'Renamed' }, START + 2.5 * HOUR);
  expect(states()).toEqual([]);
  triggers.update(id, { schedule: { mode: 'daily', time: '12:00', timezone: 'UTC' } }, START + 2.5 * HOUR);
  expect(states()).toEqual(['skipped', 'skipped']);
});

test('a run by hand takes on the ownerless run ahead of it, and none behind it', async () => {
  const { queue, triggers, add, states } = setUp();
  const trigger = add();
  const addOwnerless = () => queue.add(triggers.runOf(trigger, START, 'earlier or later'));
  let id = 0;
  const worker = startWorker(queue, { adopts: (other) => waitsBehind(queue, id, other) });
  addOwnerless();
  id = submitNow(worker, trigger, new Cleanup());
  addOwnerless();
  await worker.ending(id);
  // The worker has had its chance at the last run by the time that it ends another.
  await worker.ending(worker.submit(newRun('other')));
  expect(states(trigger)).toEqual(['succeeded', 'succeeded', 'queued']);
});
