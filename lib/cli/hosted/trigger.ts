import { requireRun } from '../../runs/by-hand.ts';
import { runRecordOf } from '../../runs/history.ts';
import type { RunOrigin } from '../../runs/ownership.ts';
import type { Queue } from '../../runs/queue.ts';
import { prepareWorker } from '../../session/worker.ts';
import { note } from '../../system/dialog.ts';
import { poll } from '../../system/poll.ts';
import { submitNow, waitsBehind } from '../../triggers/run-now.ts';
import { Triggers } from '../../triggers/triggers.ts';
import { print, printJson } from '../output.ts';
import { namedTrigger } from '../trigger/lookup.ts';
import { handOverTasks, requireService } from './tasks.ts';
import type { HostedInvocation, Started } from './work.ts';

const POLL_MS = 50;

/** Runs a trigger now, in order with its other runs. */
export async function start(invocation: HostedInvocation): Promise<Started<undefined>> {
  const { options, host, cleanup } = invocation;
  const adopts = (other: RunOrigin): boolean => waitsBehind(worker.queue, id, other);
  const automation = prepareWorker(host, options, cleanup, { adopts });
  const { worker } = automation;
  const trigger = namedTrigger(new Triggers(worker.queue), invocation);
  if (trigger.launch.tasks) requireService(options);
  else await automation.warmUp(trigger.launch);
  handOverTasks(worker, options);
  const id = submitNow(worker, trigger, cleanup);
  worker.start();
  return { state: undefined, ended: report(worker.queue, id, options.json) };
}

async function report(queue: Queue, id: number, asJson = false): Promise<number> {
  // The store is polled, since another process may cancel the run.
  await poll(() => queue.get(id)?.endedAt, { limitMs: Infinity, everyMs: POLL_MS });
  const ended = requireRun(queue, id);
  if (asJson) printJson(runRecordOf(ended));
  else if (ended.answer) print(ended.answer);
  if (ended.state === 'cancelled') note(`Run ${id} was cancelled. ${ended.error}`);
  return ended.state === 'succeeded' ? 0 : 1;
}
