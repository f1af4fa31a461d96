import { userCodexHome } from '../codex/home.ts';
import { releaseIdleSessions } from '../control/connect.ts';
import { findHostCodex } from '../provision/host-codex.ts';
import { startInForeground } from '../system/tether.ts';
import type { Definition, Invocation } from './command.ts';

export const command: Definition = {
  settings: ['codex', 'codex-home'],
  mostOperands: 1,
  completes: [['status']],
  readsRest: true,
  run,
};

function run(invocation: Invocation): Promise<number> {
  return runOnHost(invocation, ['login', ...invocation.operands, ...invocation.rest]);
}

/** Runs one of Codex's own management commands. It starts in the root folder, where no project can configure it. */
export async function runOnHost({ options, runInForeground }: Invocation, args: string[]): Promise<number> {
  const env = { ...process.env, CODEX_HOME: userCodexHome(options['codex-home']) };
  const { executable } = await findHostCodex(options.codex);
  const status = await runInForeground(startInForeground(executable, args, { cwd: '/', env }));
  // A change in the keyring shows in no file, so a warm session could not notice it.
  if (args.some((word) => ['login', 'logout'].includes(word)) && !args.includes('status')) await releaseIdleSessions();
  return status;
}
