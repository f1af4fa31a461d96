import { fetchInfo, serviceUrl } from '../../remory/service.ts';
import { findCheckpoint, listCheckpoints, loadCheckpoint } from '../../remory/training/checkpoints.ts';
import { openPool, type Pool } from '../../remory/training/pool.ts';
import { logOf, startTrainer, stopTrainer } from '../../remory/training/trainer.ts';
import { usageFailure } from '../../system/errors.ts';
import type { Choice } from '../../system/user.ts';
import type { Invocation } from '../command.ts';
import { jsonText } from '../output.ts';
import type { Action } from './action-names.ts';
import { describeCheckpoint, statusOf, statusText } from './status.ts';

/** Whoever gave the command, on the terminal or in the TUI. */
export interface Caller {
  options: Invocation['options'];
  signal: AbortSignal;
  /** Undefined if they decline. */
  choose(question: string, choices: Choice<string>[]): Promise<string | undefined>;
}

/** Does it, and gives what to tell the user. */
export async function act(action: Action, operand: string | undefined, caller: Caller): Promise<string> {
  const { options, signal } = caller;
  const url = options.remory;
  if (!url) throw usageFailure('No Remory service is named.', 'Give --remory URL, or set remory in config.toml.');
  const pool = openPool(await fetchInfo(url, signal));
  switch (action) {
    case 'train': {
      const request = { url: serviceUrl(url), gpus: options['training-gpus'], python: options['train-python'] };
      return {
        started: `The trainer has started, and goes on until \`remory stop\`. Its log is ${logOf(pool)}.`,
        running: 'The trainer is already running.',
        kept: 'The trainer was about to stop, and now goes on.',
      }[await startTrainer(pool, request, signal)];
    }
    case 'status':
      return options.json ? jsonText(statusOf(pool)) : statusText(statusOf(pool));
    case 'load':
      return load(pool, operand, caller);
    case 'stop':
      return (await stopTrainer(pool))
        ? 'The trainer will finish its step, save and end. The service goes on collecting samples.'
        : 'The trainer is not running.';
  }
}

async function load(pool: Pool, name: string | undefined, caller: Caller): Promise<string> {
  const offers = listCheckpoints(pool);
  const choices = offers.map((offer) => ({
    value: offer.checkpoint.id,
    label: describeCheckpoint(offer.checkpoint),
    hint: offer.isChosen ? `${offer.name}, in use` : offer.name,
  }));
  const wanted = name ?? (await caller.choose('Which checkpoint should later compactions use?', choices));
  if (wanted === undefined) return 'Nothing was changed.';
  const offer = findCheckpoint(offers, wanted);
  await loadCheckpoint(pool, offer, caller.signal);
  return `Later compactions use ${describeCheckpoint(offer.checkpoint)}. Existing memories stay as they are.`;
}
