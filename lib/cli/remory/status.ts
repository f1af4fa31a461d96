import type { Checkpoint } from '../../remory/training/checkpoints.ts';
import type { TrainingStatus } from '../../remory/training/status.ts';
import { firstFew } from '../../system/wording.ts';

const SHOWN_CHECKPOINTS = 10;
const ID_DIGITS = 8;

export function statusText(status: TrainingStatus): string {
  const { phase, isStopping, pid, host, step, samples, detail, checkpoints } = status;
  const chosen = checkpoints.find(({ isChosen }) => isChosen);
  const others = checkpoints.filter(({ isChosen }) => !isChosen).map(describeCheckpoint);
  const worker = pid === null ? '' : ` (process ${pid} on ${host})`;
  const rows = {
    Trainer: `${phase.replaceAll('_', ' ')}${isStopping ? ', about to stop' : ''}${worker}`,
    Progress: `step ${step}, samples ${samples}`,
    Detail: phase === 'interrupted' ? '`remory train` goes on from its last checkpoint.' : detail,
    'In use': chosen ? describeCheckpoint(chosen) : 'a checkpoint that is gone; choose another with `remory load`',
    Others: firstFew(others, SHOWN_CHECKPOINTS).join('\n'),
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
