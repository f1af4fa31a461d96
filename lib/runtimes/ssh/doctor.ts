import { findOnPath, run } from '../../system/processes.ts';
import { type CheckResult, NOT_INSTALLED, ok, warning } from '../checks.ts';

export const hostChecks = { ssh: checkClient };

async function checkClient(): Promise<CheckResult> {
  const ssh = findOnPath('ssh');
  if (!ssh) return NOT_INSTALLED;
  const version = /OpenSSH[^\s,]*/.exec((await run(ssh, ['-V'])).stderr)?.[0];
  if (version) return ok(version);
  return warning(`${ssh} is not OpenSSH.`, 'For ssh:// workspaces, install the OpenSSH client.');
}
