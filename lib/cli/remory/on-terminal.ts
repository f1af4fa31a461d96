import { canAsk, choose } from '../../system/dialog.ts';
import { usageFailure } from '../../system/errors.ts';
import type { Choice } from '../../system/user.ts';
import type { Invocation } from '../command.ts';
import { print } from '../output.ts';
import type { Action } from './action-names.ts';
import { act } from './actions.ts';

export async function runAction(action: Action, { options, operands }: Invocation): Promise<void> {
  const signal = new AbortController().signal;
  const text = await act(action, operands[0], { options, signal, choose: pick });
  print(text);
}

function pick(question: string, choices: Choice<string>[]): Promise<string> {
  if (canAsk()) return choose(question, choices);
  throw usageFailure(
    'There is no terminal on which to pick a checkpoint.',
    'Give base, latest, or an id from `codex-devpod remory status`.',
  );
}
