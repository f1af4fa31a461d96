import { hexDigest } from '../../system/digest.ts';
import { fieldsOf } from '../../system/fields.ts';
import { readText, writeAtomically } from '../../system/files.ts';
import { parseObject } from '../../system/parse-object.ts';
import { statePath } from '../../system/paths.ts';
import type { ServiceInfo } from '../service-info.ts';

/** The checkpoint that `load` chose for this service: the `encoder_version` of later compactions. */
export function chosenEncoder(info: ServiceInfo): string | undefined {
  if (!info.online_training) return undefined;
  const { encoder } = fieldsOf(parseObject(readText(choiceFile(info))));
  return typeof encoder === 'string' ? encoder : undefined;
}

/** Undefined goes back to the service's own checkpoint. */
export function chooseEncoder(info: ServiceInfo, encoder: string | undefined): void {
  writeAtomically(choiceFile(info), JSON.stringify({ encoder }));
}

/** Another training folder or another base knows none of the same checkpoints. */
function choiceFile({ online_training: training }: ServiceInfo): string {
  const key = hexDigest(JSON.stringify([training?.root, training?.base_encoder]));
  return statePath('remory-encoders-v1', `${key.slice(0, 32)}.json`);
}
