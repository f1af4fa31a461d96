import { realpathSync } from 'node:fs';
import { PROCESS_VARIABLES } from '../control/addresses.ts';
import { harmlessVariables, LOGIN_VARIABLES } from '../link/route.ts';
import { KEPT_VARIABLES, withheldVariables } from '../runs/variables.ts';
import { Failure } from '../system/errors.ts';
import { findOnPath, isExecutable } from '../system/processes.ts';
import { launcherFile, PROGRAM, thisInstallation } from '../update/installation.ts';

/** What a service manager is to run. */
export interface ServiceDefinition {
  command: string[];
  environment: Record<string, string>;
}

/** `withheld` names the variables that the service would need, but that hold a secret. */
export function defineService(args: string[]): ServiceDefinition & { withheld: string[] } {
  const environment = harmlessVariables(KEPT_VARIABLES);
  const command = [...lastingCommand(), 'service', 'run', ...args];
  const unfit = [...command, ...Object.values(environment)].find((text) => /\p{Cc}/u.test(text));
  if (unfit !== undefined) {
    const problem = `${JSON.stringify(unfit)} has a control character, which a service cannot keep.`;
    throw new Failure('service-text', problem, { fix: 'Correct that path or variable.' });
  }
  return { command, environment, withheld: withheldVariables() };
}

/** A service that a command starts gets no more of that command's variables than an installed one would. */
export function onDemandEnvironment(): Record<string, string> {
  return harmlessVariables([...KEPT_VARIABLES, ...LOGIN_VARIABLES, ...PROCESS_VARIABLES, 'TMPDIR']);
}

/** An update moves the program to a new folder, and a package manager moves Node.js. Their launchers stay. */
export function lastingCommand(): string[] {
  const launcher = launcherFile();
  if (thisInstallation().origin !== undefined && isExecutable(launcher)) return [launcher];
  const node = findOnPath('node');
  return [node && realpathSync(node) === realpathSync(process.execPath) ? node : process.execPath, PROGRAM];
}
