import { Monitor } from '../../monitor/monitor.ts';
import type { MonitorPlan } from '../../monitor/plan.ts';
import { claimMonitor, monitorSourceOf, refuseIfWatched } from '../../monitor/registry.ts';
import type { RunOrigin } from '../../runs/ownership.ts';
import { prepareWorker } from '../../session/worker.ts';
import { note } from '../../system/dialog.ts';
import { checkedPlanOf } from '../monitor/plan.ts';
import { monitorSettingsOf } from '../monitor/settings.ts';
import { print } from '../output.ts';
import { handOverTasks } from './tasks.ts';
import type { HostedInvocation, Started } from './work.ts';

export interface MonitorState {
  /** When the command began. */
  askedAt: number;
  /** Set once it has watched. */
  plan?: MonitorPlan;
}

/** A monitor that goes on in a new service keeps its conversation, and asks nothing again. */
export async function start(invocation: HostedInvocation, state: MonitorState): Promise<Started<MonitorState>> {
  const { options, host, cleanup } = invocation;
  const isOnce = options['watch-once'] ?? false;
  const adopts = (run: RunOrigin): boolean =>
    run.source === source || (run.cause === 'trigger' && !isOnce && run.workspaceKey === plan.launch.key);
  const automation = prepareWorker(host, options, cleanup, { adopts });
  const { worker } = automation;
  const { queue } = worker;
  if (!state.plan) refuseIfWatched(queue.store, monitorSettingsOf(options).folder);
  const plan = state.plan ?? (await checkedPlanOf(invocation, automation));
  const { folder, directory, launch } = plan;
  const row = claimMonitor(queue.store, plan, state.askedAt);
  const source = monitorSourceOf(row);
  if (options['new-session'] && !state.plan) queue.forgetConversation(source);

  const monitor = new Monitor(worker, plan, row, { isOnce });
  cleanup.add(() => monitor.close());
  handOverTasks(worker, options);
  let status = 0;
  worker.on('ended', (run) => {
    if (run.source !== source) return;
    if (run.state === 'succeeded' && run.answer) print(run.answer);
    if (run.state !== 'succeeded' && !queue.retryOf(run)) status = 1;
  });
  let isEnding = false;
  cleanup.add(() => (isEnding = true));
  const ended = monitor.done.then(() => {
    if (!isOnce && !isEnding) note(`The monitor of ${folder} was removed.`);
    return isOnce ? status : 0;
  });
  worker.start();
  if (!isOnce) {
    (await import('../../triggers/scheduler.ts')).startScheduler(worker, cleanup, { workspaceKey: launch.key });
    const where = launch.tasks ? `each task's copy of ${launch.name}` : launch.name;
    void monitor.ready.then(() => note(`Watching ${folder}, which is ${directory} in ${where}.`));
  }
  return { state: { ...state, plan }, ended };
}
