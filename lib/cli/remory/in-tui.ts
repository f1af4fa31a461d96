import type { LocalCommand } from '../../bridge/front/local-command.ts';
import type { Settings } from '../../settings/table.ts';
import { usageFailure } from '../../system/errors.ts';
import { type Action, ACTIONS, usageOf } from './action-names.ts';

const HELP = Object.entries(ACTIONS)
  .map(([action, meaning]) => `\\${usageOf(action).padEnd(26)}${meaning}`)
  .join('\n');

export function localCommandsOf(settings: Settings): Record<string, LocalCommand> {
  return settings.remory ? { remory: remoryInTui(settings) } : {};
}

/** `\remory ACTION`, with the options that the TUI was started with. */
function remoryInTui(options: Settings): LocalCommand {
  return async ([word = 'help', ...rest], { signal, choose }) => {
    const action = word.toLowerCase();
    if (action === 'help') return HELP;
    if (!Object.hasOwn(ACTIONS, action) || (action !== 'load' && rest.length > 0)) {
      throw usageFailure(`There is no command \\remory ${[word, ...rest].join(' ')}.`, HELP);
    }
    const { act } = await import('./actions.ts');
    const text = await act(action as Action, rest.join(' ') || undefined, { options, signal, choose });
    if (action !== 'train' || options['online-training']) return text;
    return `${text}\nThis session gives it no samples: that takes --online-training.`;
  };
}
