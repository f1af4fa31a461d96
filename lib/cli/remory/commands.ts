import { canAsk, choose } from '../../system/dialog.ts';
import { usageFailure } from '../../system/errors.ts';
import type { Choice } from '../../system/user.ts';
import type { Command, Definition } from '../command.ts';
import { print } from '../output.ts';
import { type Action, ACTIONS, usageOf } from './action-names.ts';
import { act } from './actions.ts';

const commandFor = (action: Action): Command => ({
  usage: usageOf(action),
  describe: ACTIONS[action],
  settings: action === 'train' ? ['remory', 'training-gpus', 'train-python'] : ['remory'],
  ...(action === 'status' && { options: ['json'] }),
  ...(action === 'load' && { mostOperands: 1, completes: [['base', 'latest']] }),
  run: async ({ options, operands: [operand] }) =>
    print(await act(action, operand, { options, signal: new AbortController().signal, choose: pick })),
});

export const command: Definition = {
  ...commandFor('status'),
  subcommands: (Object.keys(ACTIONS) as Action[]).map(commandFor),
};

function pick(question: string, choices: Choice<string>[]): Promise<string> {
  if (canAsk()) return choose(question, choices);
  throw usageFailure(
    'There is no terminal on which to pick a checkpoint.',
    'Give base, latest, or an id from `codex-devpod remory status`.',
  );
}
