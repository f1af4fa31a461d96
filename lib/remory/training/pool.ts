import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../../system/errors.ts';
import { type Fields, fieldsOf } from '../../system/fields.ts';
import { writeAtomically } from '../../system/files.ts';
import { readJsonc } from '../../system/jsonc.ts';
import type { ServiceInfo } from '../service.ts';

const SCHEMA = 'remory.online.v1';

/** The training folder. The service, the trainer and their clients share it, and talk through its files. */
export interface Pool {
  info: ServiceInfo;
  root: string;
  /** The folder of the memory checkpoint that the service started with. */
  base: string;
  /** The folder of the frozen model. */
  actor: string;
  servingGpus: unknown[];
}

/** The folder counts as the service's only if the service has left the same description of itself there. */
export function openPool(info: ServiceInfo): Pool {
  const training = info.online_training;
  if (!training) {
    throw new Failure('no-training', 'This Remory service has no online training.', {
      fix: 'Restart it with --online-training-dir FOLDER.',
    });
  }
  const { schema, root, checkpoint: base, actor, serving_gpus: servingGpus } = training;
  if (schema !== SCHEMA || !isPath(root) || !isPath(base) || !isPath(actor) || !Array.isArray(servingGpus)) {
    throw new Failure('no-training', `The service does not describe its training in the format ${SCHEMA}.`, {
      fix: 'Update codex-devpod and Remory.',
    });
  }
  if (!isDeepStrictEqual(readTrainingFile(root, 'pool.json'), training)) {
    throw new Failure('training-folder-unseen', `This machine cannot see the service's training folder, ${root}.`, {
      fix: "Run this on the service's machine, or mount that folder here at the same path.",
    });
  }
  return { info, root, base, actor, servingGpus };
}

/** One of Remory's JSON files. Empty if there is none. */
export function readTrainingFile(folder: string, name: string): Fields {
  return fieldsOf(readJsonc(path.join(folder, name), 'bad-training-file')?.value);
}

export function writeTrainingFile(folder: string, name: string, record: object): void {
  writeAtomically(path.join(folder, name), `${JSON.stringify(record, undefined, 2)}\n`);
}

function isPath(value: unknown): value is string {
  return typeof value === 'string' && path.isAbsolute(value);
}
