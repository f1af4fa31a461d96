import { monitorSourceOf, saveMonitor } from '../../monitor/registry.ts';
import { prepareWorker } from '../../session/worker.ts';
import { note, warn } from '../../system/dialog.ts';
import type { Invocation } from '../command.ts';
import { ownHost } from '../hosted/run.ts';
import { mentionInstall, summonService } from '../service/summon.ts';
import { checkedPlanOf } from './plan.ts';

export async function save(invocation: Invocation, askedAt: number): Promise<void> {
  const { options, cleanup } = invocation;
  const automation = prepareWorker(await ownHost(cleanup), options, cleanup);
  const { queue, bridges } = automation.worker;
  const plan = await checkedPlanOf(invocation, automation);
  await bridges.close();
  const row = saveMonitor(queue.store, plan, askedAt);
  if (options['new-session']) queue.forgetConversation(monitorSourceOf(row));
  note(`Saved the monitor of ${plan.folder} for the service.`);
  if (await summonService(queue.store, options)) mentionInstall(queue.store);
  else warn('The service is not running. Start it with `codex-devpod service start`.');
}
