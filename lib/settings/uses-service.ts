import { caller } from '../system/caller.ts';
import type { Settings } from './table.ts';

/** CI leaves nothing running. */
export function usesService({ service }: Settings): boolean {
  return service ?? /^(|0|false)$/i.test(caller().env.CI ?? '');
}
