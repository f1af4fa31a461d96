import { importTemplate } from '../harness/import.ts';
import type { Invocation } from '../settings/table.ts';
import { print } from './output.ts';
import { withScope } from './signals.ts';

export function run({ options, typed, operands }: Invocation): Promise<number> {
  const source = operands[0] ?? options['harness-source'];
  return withScope(async ({ cleanup }) => {
    await importTemplate({ folder: typed.workspace, source, overwrite: options.overwrite, print }, cleanup);
    return 0;
  });
}
