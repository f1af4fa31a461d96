import { CHAIN_CHECKS, checkChain } from '../doctor/chain.ts';
import { checkHost } from '../doctor/host.ts';
import { Report } from '../doctor/report.ts';
import { checkRuntimes } from '../doctor/runtimes.ts';
import { checkWorkspace } from '../doctor/workspace.ts';
import { checkService } from '../service/check.ts';
import { servePorts } from '../service/command-ports.ts';
import { settingsIn } from '../settings/table.ts';
import { SESSION_SETTINGS, without } from '../settings/uses.ts';
import type { Definition, Invocation } from './command.ts';

export const command: Definition = {
  settings: without(SESSION_SETTINGS, 'port', 'notify', ...settingsIn('Remory')),
  options: ['json'],
  toleratesBadSettings: true,
  onlyFindsWorktree: true,
  run,
};

async function run({ options, cleanup }: Invocation): Promise<number> {
  await servePorts(cleanup);
  const report = new Report(options.json ?? false);
  const hasCodex = await checkHost(report, options, cleanup);
  await report.check('Service', () => checkService(options));
  await checkRuntimes(report);
  const target = await checkWorkspace(report, options, cleanup);
  if (hasCodex && target) await checkChain(report, target, options, cleanup);
  else report.skip(CHAIN_CHECKS, target ? 'Codex on the host, and its home' : 'a link to the workspace');
  return report.finish();
}
