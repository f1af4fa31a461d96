import { becomeService, serviceAdopts } from '../../service/service.ts';
import { prepareWorker } from '../../session/worker.ts';
import { note } from '../../system/dialog.ts';
import type { Invocation } from '../command.ts';

export async function run({ options, cleanup }: Invocation): Promise<number> {
  const { worker } = prepareWorker(options, serviceAdopts, cleanup);
  await becomeService(worker, cleanup, (pid) =>
    note(`The service is running already, as process ${pid}. This one will take over if that one ends.`),
  );
  note(`The service is running, as process ${process.pid}.`);
  return new Promise<never>(() => undefined);
}
