import { realpathSync } from 'node:fs';
import path from 'node:path';
import { PROCESS_VARIABLES } from '../control/addresses.ts';
import { caller } from '../system/caller.ts';
import { Failure } from '../system/errors.ts';
import { homeFolder } from '../system/paths.ts';
import { findOnPath, isExecutable } from '../system/processes.ts';
import { PROGRAM, thisInstallation } from '../update/installation.ts';

/** The variables that the service is given, since a service manager does not read the user's shell profile. */
const KEPT_VARIABLES = [
  ...['LANG', 'SHELL', 'TZ', 'XDG_CONFIG_HOME', 'XDG_STATE_HOME', 'XDG_CACHE_HOME', 'XDG_DATA_HOME'],
  ...['DOCKER_HOST', 'DOCKER_CONTEXT', 'DOCKER_CONFIG', 'DOCKER_CERT_PATH', 'DOCKER_TLS_VERIFY'],
  ...['CONTAINER_HOST', 'CONTAINER_CONNECTION', 'CODEX_SQLITE_HOME', 'WSL_DISTRO_NAME'],
  ...['DEVPOD_HOME', 'DEVPOD_CONFIG', 'DEVSY_HOME', 'DEVSY_CONFIG'],
  ...['SSL_CERT_FILE', 'SSL_CERT_DIR', 'NODE_EXTRA_CA_CERTS', 'CODEX_CA_CERTIFICATE'],
  ...['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY', 'NO_PROXY'].flatMap((name) => [name, name.toLowerCase()]),
];

/** A service manager sets these by itself. */
const LOGIN_VARIABLES = ['HOME', 'USER', 'LOGNAME', 'TMPDIR', 'XDG_RUNTIME_DIR', 'DBUS_SESSION_BUS_ADDRESS'];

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
  return {
    command,
    environment,
    withheld: KEPT_VARIABLES.filter((name) => caller().env[name] && !(name in environment)),
  };
}

/** A service that a command starts gets no more of that command's variables than an installed one would. */
export function onDemandEnvironment(): Record<string, string> {
  return harmlessVariables([...KEPT_VARIABLES, ...LOGIN_VARIABLES, ...PROCESS_VARIABLES]);
}

/** PATH, and those of the named variables that are set and hold no secret. */
function harmlessVariables(names: string[]): Record<string, string> {
  const { env } = caller();
  const given = names.flatMap((name) => (env[name] ? [[name, env[name]] as const] : []));
  const folders = (env.PATH ?? '').split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  return {
    PATH: [...new Set(folders)].join(path.delimiter),
    ...Object.fromEntries(given.filter(([name, value]) => !holdsSecret(name, value))),
  };
}

/** Whether a value has a URL's password, or a proxy's user name, which is often a token. */
function holdsSecret(name: string, value: string): boolean {
  return /proxy/i.test(name) ? value.includes('@') : /:\/\/[^/@]*:.*@/.test(value);
}

/** An update moves the program to a new folder, and a package manager moves Node.js. Their launchers stay. */
function lastingCommand(): string[] {
  const launcher = path.join(homeFolder(), '.local/bin/codex-devpod');
  if (thisInstallation().origin !== undefined && isExecutable(launcher)) return [launcher];
  const node = findOnPath('node');
  return [node && realpathSync(node) === realpathSync(process.execPath) ? node : process.execPath, PROGRAM];
}
