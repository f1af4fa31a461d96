import { Resident } from '../../service/resident.ts';
import { becomeService, reportNews, serviceAdopts } from '../../service/service.ts';
import { prepareWorker } from '../../session/worker.ts';
import type { Settings } from '../../settings/table.ts';
import { actFor, caller, setProcessCaller } from '../../system/caller.ts';
import { Cleanup } from '../../system/cleanup.ts';
import { note } from '../../system/dialog.ts';
import type { Invocation } from '../command.ts';
import { startResident } from '../resident.ts';
import { onNews } from './automation.ts';

/** The service in the foreground. Its runs have its whole environment, and it never exits by itself. */
export function run({ options, cleanup }: Invocation): Promise<void> {
  const [own, serving] = [caller(), new Cleanup()];
  // The end of this command, which prints and picks the exit status, needs a caller again.
  cleanup.add(() => actFor(own, () => serving.run()).finally(() => setProcessCaller(own)));
  return Resident.alone(() => serve(options, serving));
}

async function serve(settings: Settings, cleanup: Cleanup): Promise<void> {
  const resident = await startResident(cleanup);
  const { worker } = prepareWorker(resident, settings, cleanup, { adopts: serviceAdopts });
  reportNews(worker, onNews);
  const becoming = becomeService(worker, cleanup, (pid) =>
    note(`The service is running already, as process ${pid}. This one will take over if that one ends.`),
  ).then(() => {
    resident.takeFront();
    note(`The service is running, as process ${process.pid}.`);
    return resident.done;
  });
  await Promise.race([becoming, resident.done]);
}
