import { CHAIN_CHECKS, checkChain } from '../doctor/chain.ts';
import { checkHost } from '../doctor/host.ts';
import { Report } from '../doctor/report.ts';
import { checkRuntimes } from '../doctor/runtimes.ts';
import { checkWorkspace } from '../doctor/workspace.ts';
import type { Invocation } from '../settings/table.ts';
import { withScope } from './signals.ts';

export function run({ options }: Invocation): Promise<number> {
  return withScope(async ({ cleanup }) => {
    const report = new Report(options.json ?? false);
    const hasCodex = await checkHost(report, options, cleanup);
    await checkRuntimes(report);
    const target = await checkWorkspace(report, options, cleanup);
    if (hasCodex && target) await checkChain(report, target, options, cleanup);
    else report.skip(CHAIN_CHECKS, target ? 'Codex on the host, and its home' : 'a link to the workspace');
    return report.finish();
  });
}
