import { type Checkpoint, listCheckpoints } from '../../remory/training/checkpoints.ts';
import { chosenEncoder } from '../../remory/training/encoder.ts';
import type { Pool } from '../../remory/training/pool.ts';
import { type Progress, readProgress } from '../../remory/training/progress.ts';
import { logOf } from '../../remory/training/trainer.ts';

const SHOWN_CHECKPOINTS = 10;
const ID_DIGITS = 8;

type Listed = Pick<Checkpoint, 'id' | 'label' | 'step'> & { name: string; isChosen: boolean };

export interface Status extends Progress {
  folder: string;
  log: string;
  /** The id that `load` chose. Null for the service's own. */
  encoder: string | null;
  checkpoints: Listed[];
}

export function statusOf(pool: Pool): Status {
  const checkpoints = listCheckpoints(pool).map(({ name, isChosen, checkpoint: { id, label, step } }) => {
    return { name, id, label, step, isChosen };
  });
  const encoder = chosenEncoder(pool.info) ?? null;
  return { ...readProgress(pool), folder: pool.root, log: logOf(pool), encoder, checkpoints };
}

export function statusText(status: Status): string {
  const { phase, isStopping, pid, host, step, samples, detail, checkpoints } = status;
  const chosen = checkpoints.find(({ isChosen }) => isChosen);
  const others = checkpoints.filter(({ isChosen }) => !isChosen).map(describeCheckpoint);
  const hidden = others.splice(SHOWN_CHECKPOINTS).length;
  const worker = pid === null ? '' : ` (process ${pid} on ${host})`;
  const rows = {
    Trainer: `${phase.replaceAll('_', ' ')}${isStopping ? ', about to stop' : ''}${worker}`,
    Progress: `step ${step}, samples ${samples}`,
    Detail: phase === 'interrupted' ? '`remory train` goes on from its last checkpoint.' : detail,
    'In use': chosen ? describeCheckpoint(chosen) : 'a checkpoint that is gone; choose another with `remory load`',
    Others: [...others, ...(hidden ? [`and ${hidden} more`] : [])].join('\n'),
    Log: phase === 'not_started' ? '' : status.log,
  };
  return Object.entries(rows)
    .flatMap(([name, text]) =>
      text ? text.split('\n').map((line, index) => (index ? '' : name).padEnd(10) + line) : [],
    )
    .join('\n');
}

export function describeCheckpoint({ id, label }: Pick<Checkpoint, 'id' | 'label'>): string {
  return `${label} [${id.slice(0, ID_DIGITS)}]`;
}
