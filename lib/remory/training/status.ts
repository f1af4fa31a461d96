import { type Checkpoint, listCheckpoints } from './checkpoints.ts';
import { chosenEncoder } from './encoder.ts';
import type { Pool } from './pool.ts';
import { readProgress, type TrainerProgress } from './progress.ts';
import { logOf } from './trainer.ts';

type Listed = Pick<Checkpoint, 'id' | 'label' | 'step'> & { name: string; isChosen: boolean };

export interface TrainingStatus extends TrainerProgress {
  folder: string;
  log: string;
  /** The id that `load` chose. Null for the service's own. */
  encoder: string | null;
  checkpoints: Listed[];
}

export function trainingStatus(pool: Pool): TrainingStatus {
  const checkpoints = listCheckpoints(pool).map(({ name, isChosen, checkpoint: { id, label, step } }) => {
    return { name, id, label, step, isChosen };
  });
  const encoder = chosenEncoder(pool.info) ?? null;
  return { ...readProgress(pool), folder: pool.root, log: logOf(pool), encoder, checkpoints };
}
