import environmentScript from '../../../remote-scripts/environment.sh';
import type { Script } from '../../link/link.ts';
import { type ReportingProcess, type ReportValues, startReporting } from '../../link/reports.ts';
import { takeLoader } from '../../link/spare-loader.ts';
import { warn } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { isShellName, quote } from '../../system/quote.ts';
import { PROBE_FLAGS, type Workspace } from '../../workspace/workspace.ts';

interface ScriptParts extends Pick<Script, 'variables'> {
  /** The scripts that make the private folder `$session`. */
  first: string[];
  /** The scripts that then run in the workspace's directory and environment. */
  rest: string[];
}

export async function startInEnvironment(
  { link, environment, environmentProbe, directory, setUp }: Workspace,
  tag: string,
  { first, rest, variables }: ScriptParts,
): Promise<ReportingProcess> {
  // The script is put together while the command that will read it starts.
  const [loader, ownLines = ''] = await Promise.all([takeLoader(link), setUp?.()]);
  const later = [environmentScript, ownLines, ...rest].join('\n');
  const lines = Object.entries(environment).flatMap(([name, value]) => {
    if (!isShellName(name)) return [];
    // The scripts' own variables are in lower case. Another `session` would have them remove the wrong folder.
    if (name === name.toLowerCase() && new RegExp(`\\$\\{?${name}\\b`).test(later)) {
      warn(`The variable "${name}" is left out: codex-devpod needs that name in the workspace.`);
      return [];
    }
    return value === null ? `unset ${name}` : `export ${name}=${quote(value)}`;
  });
  const script = {
    text: [...first, 'configure() { :', ...lines, '}', later].join('\n'),
    variables: { ...variables, directory: directory ?? '', probe_flags: PROBE_FLAGS[environmentProbe] },
  };
  return startReporting({ ...link, startLoader: () => Promise.resolve(loader) }, script, tag);
}

/** Warns or throws for the problems that a script from `startInEnvironment` has reported. */
export function checkEnvironment({ directory }: Workspace, reports: ReportValues): void {
  const shell = reports['slow-shell'];
  if (shell) warn(`The start-up files of ${shell} ran for 10 s without ending; going on without their variables.`);
  const failed = reports['failed-shell'];
  if (failed) {
    warn(
      `${failed} ended before it gave its environment; going on without the variables of its start-up files. ` +
        'Check them for an error, an `exit` or an `exec`.',
    );
  }
  if (!('no-directory' in reports)) return;
  throw new Failure('no-directory', `The workspace has no directory ${directory} that its user can enter.`, {
    fix: 'Name another with --workdir, or another user with --user.',
  });
}
