import { Failure, usageFailure } from '../../system/errors.ts';
import { findOnPath, run } from '../../system/processes.ts';

/** The trainer takes UUIDs, which mean the same GPUs whatever CUDA_VISIBLE_DEVICES says. */
export async function gpuUuids(list: string): Promise<string[]> {
  const gpus = await installedGpus();
  const uuids = list
    .split(/[\s,]+/)
    .filter(Boolean)
    .map((wanted) => {
      const uuid = gpus.find((names) => names.some((name) => name.toLowerCase() === wanted.toLowerCase()))?.[1];
      if (uuid) return uuid;
      const known = gpus.map(([index]) => index).join(', ');
      throw usageFailure(`This machine has no GPU "${wanted}".`, `Give --training-gpus some of: ${known}.`);
    });
  return [...new Set(uuids)];
}

/** The index and UUID of each GPU. */
async function installedGpus(): Promise<string[][]> {
  const program = findOnPath('nvidia-smi');
  const query = ['--query-gpu=index,uuid', '--format=csv,noheader,nounits'];
  const outcome = program && (await run(program, query, { cwd: '/' }));
  if (!outcome || outcome.status !== 0) {
    const reason = outcome ? `failed: ${(outcome.stderr || outcome.stdout).trim()}` : 'is not on PATH.';
    throw new Failure('no-gpu', `The trainer needs NVIDIA GPUs, and nvidia-smi ${reason}`, {
      fix: 'Start the trainer on the machine that has the GPUs.',
    });
  }
  return outcome.stdout
    .trim()
    .split('\n')
    .map((line) => line.split(',').map((field) => field.trim()));
}
