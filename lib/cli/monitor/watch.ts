import { usageFailure } from '../../system/errors.ts';
import type { Invocation } from '../command.ts';
import type { MonitorState } from '../hosted/monitor.ts';
import { runHosted } from '../hosted/run.ts';
import { requireService, wantsTasks } from '../hosted/tasks.ts';
import { monitorSettingsOf } from './settings.ts';

export async function run(invocation: Invocation): Promise<number | void> {
  const { options, operands } = invocation;
  const modes = (['dry-run', 'save', 'watch-once'] as const).filter((name) => options[name]);
  if (modes.length > 1) throw usageFailure(`--${modes.join(' and --')} do not go together.`, 'Give one of them.');
  if (operands.length !== Number(options['dry-run'] ?? false))
    throw usageFailure('A file goes with --dry-run, and only with it.', 'Name the folder with --watch-path DIR.');
  const settings = monitorSettingsOf(options);
  if (wantsTasks(options) && options['new-session'])
    throw usageFailure('Each task has a conversation of its own.', 'Leave out --new-session.');
  // A container may take minutes to build, so a file that arrives after this command began counts as new.
  const askedAt = performance.timeOrigin;
  if (options['dry-run']) return (await import('./dry-run.ts')).printPrompt(invocation, settings);
  if (options.save) return (await import('./save.ts')).save(invocation, askedAt);
  if (wantsTasks(options)) requireService(options);
  return runHosted<MonitorState>(invocation, {
    name: 'monitor',
    state: { askedAt },
    carriesOn: !options['watch-once'],
  });
}
