import { expect, it } from 'vitest';
import { audit } from '../../bench/stress/audit.ts';
import { growthIn } from '../../bench/stress/growth.ts';
import { markOf } from '../../bench/stress/ledger.ts';

/** A request, a file whose first run was hit by a kill, and a slot. */
function soundTrial() {
  const run = (id, prompt, more) => ({
    ...{ id, prompt, answer: markOf(prompt), state: 'succeeded', retries: 0, lane: prompt },
    ...{ startedAt: id * 10_000, endedAt: id * 10_000 + 1000, ...more },
  });
  const runs = [
    run(1, 'ask'),
    run(2, '"/in/file-0.txt"', { state: 'interrupted', retries: 1 }),
    run(3, '"/in/file-0.txt"', { retryOf: 2 }),
    run(4, 'tick', { uniqueKey: 'trigger:t@1970-01-01T00:00:40.000Z' }),
  ];
  return {
    runs,
    effects: runs.map(({ prompt }) => markOf(prompt)),
    requests: [{ prompt: 'ask', mayBeCut: false, reply: { runId: 1, answer: markOf('ask') } }],
    files: ['file-0'],
    schedules: [{ id: 't', everyMs: 10_000, from: 35_000, to: 45_000 }],
    kills: [{ victim: 'service', at: 20_500, until: 20_500 }],
  };
}

it.each([
  ['nothing', () => {}, undefined],
  ['a request with no reply', ({ requests }) => delete requests[0].reply, 'Requests'],
  ['a wrong answer', ({ requests }) => (requests[0].reply.answer = 'other'), 'Requests'],
  ['a lost file', ({ files }) => files.push('file-1'), 'Files'],
  ['a lost slot', ({ schedules }) => (schedules[0].to = 50_000), 'Trigger slots'],
  ['a run that never ends', ({ runs }) => delete runs[0].endedAt, 'Runs'],
  ['a run cancelled by no one', ({ runs }) => (runs[3].state = 'cancelled'), 'Runs'],
  ['a missing retry', ({ runs }) => runs.splice(2, 1), 'Runs'],
  ['an overlap', ({ runs }) => (runs[1].endedAt = 30_500), 'Started runs'],
  ['a doubled command', ({ effects }) => effects.push(markOf('ask')), 'Commands'],
  ['a run lost with the link', ({ kills }) => (kills[0].victim = 'link'), 'Unsuccessful runs'],
])('the stress audit finds %s', (_name, spoil, check) => {
  const trial = soundTrial();
  spoil(trial);
  const failed = audit(trial, trial.runs, trial.effects).find(({ faults }) => faults.length > 0);
  expect(failed?.check.split(':')[0]).toBe(check);
});

it('tells a leak, or a process that is gone, from bursts of work', () => {
  const samples = Array.from({ length: 50 }, (_, n) =>
    [n > 40 && n % 3 === 0 ? 500 : 100, 100 + n, n > 30 ? NaN : 100].map((value) => ({
      gauge: 'Memory',
      value,
      slack: 5,
    })),
  );
  expect(growthIn(samples).map(({ faults }) => faults.length)).toEqual([0, 1, 1]);
});
