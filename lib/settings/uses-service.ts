import { caller } from '../system/caller.ts';
import type { Settings } from './table.ts';

/** The service is off by default when `CI` is set, so that a CI job leaves nothing running. */
export function usesService({ service }: Settings): boolean {
  return service ?? /^(|0|false)$/i.test(caller().env.CI ?? '');
}
