import { tryGit } from '../../git/run.ts';
import { openQueue } from '../../runs/queue.ts';
import { reachService } from '../../service/reach.ts';
import { taskLaunchOf } from '../../session/launch.ts';
import { note, warn } from '../../system/dialog.ts';
import { adviceOf } from '../../system/errors.ts';
import { createTasks } from '../../tasks/create.ts';
import { taskRecordOf, type TaskStatus } from '../../tasks/task.ts';
import { type Invocation, specOf } from '../command.ts';
import { requireService } from '../hosted/tasks.ts';
import { print, printJson } from '../output.ts';
import { startService } from '../service/summon.ts';
import { ordersOf } from './orders.ts';
import { wishesOf } from './wishes.ts';

export async function run(invocation: Invocation): Promise<void> {
  const { options, cleanup } = invocation;
  const [orders, wishes] = [await ordersOf(invocation), wishesOf(options)];
  requireService(options);

  // The service starts while the place is looked at.
  reachService().catch(() => undefined);
  const template = await taskLaunchOf(specOf(invocation), wishes);
  let made: TaskStatus[] = [];
  await startService(async (service) => {
    made = await createTasks(openQueue(cleanup), template, orders, { onPlanned: service.lendVariables });
  }).catch((error: unknown) => {
    if (made.length === 0) throw error;
    warn(`The task is stored, and starts with the next service. ${adviceOf(error)}`);
  });

  if (options.json) printJson(made.map(taskRecordOf));
  else print([...new Set(made.map(({ batch, name }) => batch ?? name))].join('\n'));
  const [first] = made as [TaskStatus];
  const { source, place } = first.launch.request.copy;
  const start = `${source.baseBranch ?? 'the commit'} ${source.start.head.slice(0, 7)}`;
  const what = made.length > 1 ? `${made.length} ${orders.length > 1 ? 'tasks' : 'attempts'} start` : 'It starts';
  note(
    `${what} from ${start}${place.name === 'local' ? '' : `, on ${place.name}`}. Follow ${made.length > 1 ? 'them' : 'it'} with \`codex-devpod task list\`.`,
  );
  if (wishes.from === undefined && !wishes.carriesUncommitted && (await hasUncommittedWork(source.checkout.top)))
    warn('Your uncommitted work stays behind. To give it to a task, add --uncommitted.');
}

async function hasUncommittedWork(top: string): Promise<boolean> {
  return (
    (await tryGit(top, ['status', '--porcelain', '--untracked-files=normal', '--ignore-submodules=dirty'])).stdout !==
    ''
  );
}
