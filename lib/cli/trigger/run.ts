import { setTimeout as sleep } from 'node:timers/promises';
import { recordOf } from '../../runs/history.ts';
import type { Run } from '../../runs/run.ts';
import type { Worker } from '../../runs/worker.ts';
import { prepareWorker } from '../../session/worker.ts';
import { note } from '../../system/dialog.ts';
import { sourceOf } from '../../triggers/trigger.ts';
import { Triggers } from '../../triggers/triggers.ts';
import type { Invocation } from '../command.ts';
import { print, printJson } from '../output.ts';
import { withScope } from '../signals.ts';
import { namedTrigger } from './lookup.ts';

const POLL_MS = 50;

/** In this process, and in turn with the trigger's other runs. The schedule stays as it is. */
export function run(invocation: Invocation): Promise<number> {
  return withScope(async ({ cleanup }) => {
    let source = '';
    // Only while a run that nobody owns is ahead of ours.
    let isBehind = false;
    const automation = prepareWorker(invocation.options, (other) => isBehind && other.source === source, cleanup);
    const { worker } = automation;
    const triggers = new Triggers(worker.queue);
    const trigger = namedTrigger(triggers, invocation);
    source = sourceOf(trigger);
    await automation.warmUp(trigger.launch);

    const id = worker.submit({ ...triggers.runOf(trigger, Date.now(), 'by hand'), retries: 0, isFinal: true }) ?? 0;
    cleanup.add(() => worker.stop(id, { state: 'cancelled', error: 'It was stopped by hand.' }));
    const ahead = 'SELECT id FROM runs WHERE lane = ? AND endedAt IS NULL AND place < ?';
    const earlier = worker.queue.store.get<{ id: number }>(ahead, source, id);
    isBehind = earlier !== undefined;
    if (earlier) note(`Run ${earlier.id} of this trigger comes first.`);
    worker.on('progress', (started) => (isBehind &&= started !== id));
    // The user is waiting, and can try again.
    worker.on('postponed', ({ error }) => worker.stop(id, { state: 'failed', error }));
    worker.start();

    const ended = await endOf(worker, id);
    if (invocation.options.json) printJson(recordOf(ended));
    else if (ended.answer) print(ended.answer);
    if (ended.state === 'cancelled') note(`Run ${id} was cancelled. ${ended.error}`);
    return ended.state === 'succeeded' ? 0 : 1;
  });
}

/** From the store, as another process may cancel it. */
async function endOf(worker: Worker, id: number): Promise<Run> {
  for (; ; await sleep(POLL_MS)) {
    const run = worker.queue.get(id);
    if (run?.endedAt !== undefined) return run;
  }
}
