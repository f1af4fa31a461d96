import { userCodexHome } from '../codex/home.ts';
import { findHostCodex } from '../provision/host-codex.ts';
import type { Invocation, Settings } from '../settings/table.ts';
import { startInForeground } from '../system/tether.ts';
import { withScope } from './signals.ts';

export function run({ options, operands, rest }: Invocation): Promise<number> {
  return runOnHost(options, ['login', ...operands, ...rest]);
}

/** Runs one of Codex's own management commands. It starts in the root folder, where no project can configure it. */
export async function runOnHost(options: Settings, args: string[]): Promise<number> {
  const env = { ...process.env, CODEX_HOME: userCodexHome(options['codex-home']) };
  const { executable } = await findHostCodex(options.codex);
  return withScope((scope) => scope.attend(startInForeground(executable, args, { cwd: '/', env })));
}
