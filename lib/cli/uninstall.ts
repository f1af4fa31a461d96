import path from 'node:path';
import { Failure } from '../system/errors.ts';
import { startInForeground } from '../system/tether.ts';
import { DATA_HOME, FOLDER, otherManager, thisInstallation } from '../update/installation.ts';
import type { Definition, Invocation } from './command.ts';

export const command: Definition = { settings: ['yes'], toleratesBadSettings: true, run };

/** Runs this copy's own install.sh, as the checkout that it came from may be gone. */
function run({ options, runInForeground }: Invocation): Promise<number> {
  if (thisInstallation().origin === undefined) {
    const { name, removal } = otherManager();
    throw new Failure('managed-elsewhere', `This copy is managed by ${name}, so it does not remove itself.`, {
      fix: `Run \`codex-devpod service stop\`, and \`service uninstall\` if you installed the service. Then ${removal}`,
    });
  }
  const args = [path.join(FOLDER, 'install.sh'), '--uninstall', ...(options.yes ? ['--yes'] : [])];
  const env = { ...process.env, XDG_DATA_HOME: DATA_HOME };
  return runInForeground(startInForeground('/bin/sh', args, { cwd: '/', env }));
}
