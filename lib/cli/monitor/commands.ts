import { RUN_SETTINGS } from '../../settings/uses.ts';
import { type Definition, lazily } from '../command.ts';
import { POD_SETTINGS, TASK_OPTIONS } from '../task/wishes.ts';

export const command: Definition = {
  settings: [...RUN_SETTINGS, 'parallel', ...POD_SETTINGS],
  options: [
    ...(['watch-path', 'watch-pattern', 'watch-ignore', 'monitor-prompt', 'watch-template'] as const),
    ...(['watch-include-content', 'watch-content-bytes', 'watch-debounce', 'watch-interval', 'watch-batch'] as const),
    ...(['watch-max-runs', 'timeout', 'retries', 'watch-existing', 'watch-once'] as const),
    ...(['watch-state-file', 'new-session', 'save', 'dry-run', 'task'] as const),
    ...TASK_OPTIONS,
  ],
  mostOperands: 1,
  completes: ['files'],
  run: lazily(() => import('./watch.ts'), 'run'),
  subcommands: [
    {
      usage: 'monitor list',
      describe: 'List the monitors, and what waits in each',
      options: ['json'],
      run: lazily(() => import('./list.ts'), 'list'),
    },
    {
      usage: 'monitor remove DIR',
      describe: "End a folder's monitor, and forget what it has seen",
      mostOperands: 1,
      completes: ['folders'],
      run: lazily(() => import('./list.ts'), 'remove'),
    },
  ],
};
