import type { Command, Definition } from '../command.ts';
import { type Action, ACTIONS, usageOf } from './action-names.ts';

const commandFor = (action: Action): Command => ({
  usage: usageOf(action),
  describe: ACTIONS[action],
  settings: action === 'train' ? ['remory', 'training-gpus', 'train-python'] : ['remory'],
  ...(action === 'status' && { options: ['json'] }),
  ...(action === 'load' && { mostOperands: 1, completes: [['base', 'latest']] }),
  run: async (invocation) => (await import('./on-terminal.ts')).runAction(action, invocation),
});

export const command: Definition = {
  ...commandFor('status'),
  subcommands: (Object.keys(ACTIONS) as Action[]).map(commandFor),
};
