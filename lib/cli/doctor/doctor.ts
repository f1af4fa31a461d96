import type { Invocation } from '../options.ts';
import { withScope } from '../signals.ts';
import { CHAIN_CHECKS, checkChain } from './chain.ts';
import { checkHost } from './host.ts';
import { Report } from './report.ts';
import { checkRuntimes } from './runtimes.ts';
import { checkWorkspace } from './workspace.ts';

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
