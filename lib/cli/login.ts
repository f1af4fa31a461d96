import { userCodexHome } from '../codex/home.ts';
import { findHostCodex } from '../provision/host-codex.ts';
import type { Settings } from '../settings/table.ts';
import { startInForeground } from '../system/tether.ts';
import type { Definition, Invocation } from './command.ts';
import { withScope } from './signals.ts';

export const command: Definition = {
  settings: ['codex', 'codex-home'],
  mostOperands: 1,
  completes: [['status']],
  readsRest: true,
  run,
};

function run({ options, operands, rest }: Invocation): Promise<number> {
  return runOnHost(options, ['login', ...operands, ...rest]);
}

/** Runs one of Codex's own management commands. It starts in the root folder, where no project can configure it. */
export async function runOnHost(options: Settings, args: string[]): Promise<number> {
  const env = { ...process.env, CODEX_HOME: userCodexHome(options['codex-home']) };
  const { executable } = await findHostCodex(options.codex);
  return withScope((scope) => scope.runInForeground(startInForeground(executable, args, { cwd: '/', env })));
}
