import type { Run } from '../../lib/runs/run.ts';
import { slotKey } from '../../lib/triggers/trigger.ts';
import { checked, type Finding, type Kill, type Ledger, markOf, type Request } from './ledger.ts';

/** A run may start on a bridge that has not yet noticed a kill. */
const AFTERMATH_MS = 5000;

/** Holds the runs, and the marks that their commands left, against the ledger. */
export function audit({ requests, files, schedules, kills }: Ledger, runs: Run[], effects: string[]): Finding[] {
  const byPrompt = indexed(runs, ({ prompt }) => [prompt]);
  const byFile = indexed(runs, filesOf);
  const bySlot = indexed(runs, ({ uniqueKey }) => [uniqueKey]);
  const retriesOf = indexed(runs, ({ retryOf }) => [retryOf]);
  const executions = indexed(effects, (mark) => [mark]);
  const started = runs
    .filter(({ startedAt }) => startedAt !== undefined)
    .sort((a, b) => Number(a.startedAt) - Number(b.startedAt));
  const [byMark, byLane] = [indexed(started, ({ prompt }) => [markOf(prompt)]), indexed(started, ({ lane }) => [lane])];
  const slots = schedules.flatMap(({ id, everyMs, from, to }) => {
    const [first, last] = [Math.ceil(from / everyMs), Math.floor(to / everyMs)];
    return Array.from({ length: last - first + 1 }, (_, index) => slotKey({ id }, (first + index) * everyMs));
  });
  const cuttable = new Set(requests.filter(({ mayBeCut }) => mayBeCut).map(({ prompt }) => prompt));
  const once = (name: string, { length }: Run[]): string | false => length !== 1 && `${name} has ${length} runs`;

  return [
    checked('Requests: one run, and a reply that agrees with it', requests, (request) =>
      requestFault(request, byPrompt(request.prompt)),
    ),
    checked('Files: in one run', files, (file) => once(file, byFile(file))),
    checked('Trigger slots: one record', slots, (slot) => once(slot, bySlot(slot))),
    checked('Runs: ended, and retried as promised', runs, ({ id, prompt, state, retries, endedAt, error }) => {
      if (state === 'cancelled' && !cuttable.has(prompt)) return `Run ${id} was cancelled, though no client left it`;
      if (endedAt === undefined) return `Run ${id} is still ${state}: ${error}`;
      const isOwed = retries > 0 && (state === 'failed' || state === 'interrupted');
      return retriesOf(id).length !== Number(isOwed) && `Run ${id} (${state}) has ${retriesOf(id).length} retries`;
    }),
    checked('Started runs: none overlaps another of its conversation', started, (run) => {
      const lane = byLane(run.lane);
      const before = lane[lane.indexOf(run) - 1];
      return Number(before?.endedAt) > Number(run.startedAt) && `Run ${run.id} overlaps run ${before?.id}`;
    }),
    checked(
      'Commands: run for each success, never twice in a run',
      [...new Set([...effects, ...started.map(({ prompt }) => markOf(prompt))])],
      (mark) => {
        const [tries, { length }] = [byMark(mark), executions(mark)];
        const successes = tries.filter(({ state }) => state === 'succeeded');
        const isRight =
          length >= successes.length && length <= tries.length && successes.every(({ answer }) => answer === mark);
        return (
          !isRight &&
          `${mark} ran ${length} times for runs ${tries.map(({ id, answer }) => `${id} (${answer})`).join(', ')}`
        );
      },
    ),
    checked(
      'Unsuccessful runs: hit by a kill, other than of the link',
      runs.filter(({ state }) => /failed|interrupted|timed-out/.test(state)),
      (run) =>
        (run.state === 'timed-out' || !kills.some((kill) => explains(kill, run))) &&
        `Run ${run.id} ${run.state}: ${run.error}`,
    ),
  ];
}

/** Those that it is the first try at. */
export function filesOf({ retryOf, prompt }: Run): string[] {
  return retryOf ? [] : (prompt.match(/file-\d+(?=\.txt")/g) ?? []);
}

function requestFault({ prompt, mayBeCut, reply }: Request, [run, twin]: Run[]): string | false {
  if (twin) return `${prompt} has several runs`;
  if (!reply) return !mayBeCut && `${prompt} had no reply`;
  if (!run || run.id !== reply.runId) return `${prompt} was told of run ${reply.runId}, and has ${run?.id ?? 'none'}`;
  // A stream may be cut after it has named its run.
  if (reply.answer === undefined) return run.state === 'succeeded' && !mayBeCut && `${prompt} succeeded with no answer`;
  return (
    (run.state !== 'succeeded' || reply.answer !== markOf(prompt)) && `${prompt} (${run.state}) got "${reply.answer}"`
  );
}

function explains({ victim, at, until }: Kill, { queuedAt, startedAt = queuedAt, endedAt = 0 }: Run): boolean {
  return victim !== 'link' && at <= endedAt && startedAt <= until + AFTERMATH_MS;
}

function indexed<Item>(items: Item[], keysOf: (item: Item) => unknown[]): (key: unknown) => Item[] {
  const index = new Map<unknown, Item[]>();
  for (const item of items) {
    for (const key of keysOf(item)) {
      if (key !== undefined) (index.get(key) ?? index.set(key, []).get(key))?.push(item);
    }
  }
  return (key) => index.get(key) ?? [];
}
