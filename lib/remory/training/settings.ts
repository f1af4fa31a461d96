import { usageFailure } from '../../system/errors.ts';
import { gpuUuids } from './gpus.ts';
import { type Pool, readTrainingFile } from './pool.ts';
import { findInstallation, type TrainerInstallation } from './python.ts';

/** The defaults of Remory's launcher. Its worker has none, and needs every key. */
const DEFAULTS = {
  schema: 'remory.online.config.v1',
  learning_rate: 1e-6,
  max_steps: 100,
  save_every: 10,
  teacher_max_tokens: 16_384,
  minimum_samples: 2,
  min_free_mib: 100_000,
  max_used_mib: 1024,
};

export interface TrainingRequest {
  /** The service's address. */
  url: string;
  gpus?: string;
  python?: string;
}

/** The trainer's `config.json`. What the user has tuned there is kept. */
export async function trainerSettings(
  pool: Pool,
  request: TrainingRequest,
): Promise<TrainerInstallation & { gpus: unknown[] }> {
  const saved = readTrainingFile(pool.root, 'config.json');
  const gpus: unknown = request.gpus === undefined ? saved.gpus : await gpuUuids(request.gpus);
  if (!Array.isArray(gpus) || gpus.length === 0) {
    throw usageFailure('No GPUs are set aside for training.', 'Name them, as in --training-gpus 2,3.');
  }
  const shared = gpus.filter((gpu) => pool.servingGpus.includes(gpu));
  if (shared.length > 0) {
    throw usageFailure(`The service is using ${shared.join(', ')}.`, 'Give --training-gpus other GPUs.');
  }
  const fromService = { url: request.url, checkpoint: pool.base, target: pool.actor };
  return { ...DEFAULTS, ...saved, ...fromService, gpus, ...(await findInstallation(request.python)) };
}
