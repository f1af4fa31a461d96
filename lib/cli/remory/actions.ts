import { fetchInfo, serviceUrl } from '../../remory/service.ts';
import { findCheckpoint, listCheckpoints, loadCheckpoint } from '../../remory/training/checkpoints.ts';
import { openPool, type Pool } from '../../remory/training/pool.ts';
import { trainingStatus } from '../../remory/training/status.ts';
import { logOf, startTrainer, stopTrainer } from '../../remory/training/trainer.ts';
import { usageFailure } from '../../system/errors.ts';
import type { Choice } from '../../system/user.ts';
import type { Invocation } from '../command.ts';
import { jsonText } from '../output.ts';
import type { Action } from './action-names.ts';
import { describeCheckpoint, statusText } from './status.ts';

/** Whoever gave the command, on the terminal or in the TUI. */
export interface Requester {
  options: Invocation['options'];
  signal: AbortSignal;
  /** Undefined if the user declines. */
  choose(question: string, choices: Choice<string>[]): Promise<string | undefined>;
}

/** Carries out an action, and gives what to tell the user. */
export async function act(action: Action, operand: string | undefined, requester: Requester): Promise<string> {
  const { options, signal } = requester;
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
      return options.json ? jsonText(trainingStatus(pool)) : statusText(trainingStatus(pool));
    case 'load':
      return load(pool, operand, requester);
    case 'stop':
      return (await stopTrainer(pool))
        ? 'The trainer will finish its step, save and end. The service goes on collecting samples.'
        : 'The trainer is not running.';
  }
}

async function load(pool: Pool, name: string | undefined, requester: Requester): Promise<string> {
  const all = listCheckpoints(pool);
  const choices = all.map((listed) => ({
    value: listed.checkpoint.id,
    label: describeCheckpoint(listed.checkpoint),
    hint: listed.isChosen ? `${listed.name}, in use` : listed.name,
  }));
  const wanted = name ?? (await requester.choose('Which checkpoint should later compactions use?', choices));
  if (wanted === undefined) return 'Nothing was changed.';
  const listed = findCheckpoint(all, wanted);
  await loadCheckpoint(pool, listed, requester.signal);
  return `Later compactions use ${describeCheckpoint(listed.checkpoint)}. Existing memories stay as they are.`;
}
