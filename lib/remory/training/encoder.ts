import { digestOf } from '../../system/digest.ts';
import { readText, writeAtomically } from '../../system/files.ts';
import { parseObject } from '../../system/fields.ts';
import { statePath } from '../../system/paths.ts';
import type { ServiceInfo } from '../service.ts';

/** The checkpoint that `load` chose for this service: the `encoder_version` of later compactions. */
export function chosenEncoder(info: ServiceInfo): string | undefined {
  if (!info.online_training) return undefined;
  const encoder = parseObject(readText(choiceFile(info)))?.encoder;
  return typeof encoder === 'string' ? encoder : undefined;
}

/** Undefined goes back to the service's own checkpoint. */
export function chooseEncoder(info: ServiceInfo, encoder: string | undefined): void {
  writeAtomically(choiceFile(info), JSON.stringify({ encoder }));
}

/** The choice is kept for each training folder and base, since those decide which checkpoints exist. */
function choiceFile({ online_training: training }: ServiceInfo): string {
  return statePath('remory-encoders-v1', `${digestOf([training?.root, training?.base_encoder], 32)}.json`);
}
