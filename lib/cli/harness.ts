import { importTemplate } from '../harness/import.ts';
import { FILTER_SETTINGS } from '../settings/uses.ts';
import type { Definition, Invocation } from './command.ts';
import { print } from './output.ts';

export const command: Definition = {
  remark: 'It also offers AGENTS.md and a plans file.',
  settings: [...FILTER_SETTINGS, 'forward', 'harness-source', 'yes'],
  options: ['overwrite'],
  mostOperands: 1,
  completes: ['folders'],
  run,
};

async function run({ options, typed, operands, cleanup }: Invocation): Promise<void> {
  const source = operands[0] ?? options['harness-source'];
  await importTemplate({ folder: typed.workspace, source, overwrite: options.overwrite, print }, cleanup);
}
