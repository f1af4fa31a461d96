import type { Invocation } from '../command.ts';
import { runHosted } from '../hosted/run.ts';

export function run(invocation: Invocation): Promise<number> {
  return runHosted(invocation, { name: 'trigger run', state: undefined, carriesOn: false });
}
