import { requireRun } from '../../runs/by-hand.ts';
import { runRecordOf } from '../../runs/history.ts';
import type { RunOrigin } from '../../runs/worker.ts';
import { prepareWorker } from '../../session/worker.ts';
import { note } from '../../system/dialog.ts';
import { poll } from '../../system/poll.ts';
import { submitNow, waitsBehind } from '../../triggers/run-now.ts';
import { Triggers } from '../../triggers/triggers.ts';
import type { Invocation } from '../command.ts';
import { print, printJson } from '../output.ts';
import { namedTrigger } from './lookup.ts';

const POLL_MS = 50;

/** Runs a trigger in this process, in order with its other runs. */
export async function run(invocation: Invocation): Promise<number> {
  const { cleanup } = invocation;
  const adopts = (other: RunOrigin): boolean => waitsBehind(worker.queue, id, other);
  const automation = prepareWorker(invocation.options, adopts, cleanup);
  const { worker } = automation;
  const trigger = namedTrigger(new Triggers(worker.queue), invocation);
  await automation.warmUp(trigger.launch);
  const id = submitNow(worker, trigger, cleanup);
  worker.start();

  // The store is polled, since another process may cancel the run.
  await poll(() => worker.queue.get(id)?.endedAt, { limitMs: Infinity, everyMs: POLL_MS });
  const ended = requireRun(worker.queue, id);
  if (invocation.options.json) printJson(runRecordOf(ended));
  else if (ended.answer) print(ended.answer);
  if (ended.state === 'cancelled') note(`Run ${id} was cancelled. ${ended.error}`);
  return ended.state === 'succeeded' ? 0 : 1;
}
