import path from 'node:path';
import { caller } from '../system/caller.ts';
import { ifPossible } from '../system/if-possible.ts';
import { dockerEndpoint } from './engine-endpoint.ts';

/** The variables that choose the engine, and so decide which container a stored launch opens. */
export const ENGINE_VARIABLES = [
  ...['DOCKER_HOST', 'DOCKER_CONTEXT', 'DOCKER_CONFIG', 'DOCKER_CERT_PATH', 'DOCKER_TLS_VERIFY', 'DOCKER_TLS'],
  ...['DOCKER_API_VERSION', 'DOCKER_DEFAULT_PLATFORM', 'CONTAINER_HOST', 'CONTAINER_CONNECTION', 'CONTAINER_SSHKEY'],
  ...['DEVPOD_HOME', 'DEVPOD_CONFIG', 'DEVSY_HOME', 'DEVSY_CONFIG'],
];

/** The variables that belong to the user's login, and not to one terminal. */
export const LOGIN_VARIABLES = ['HOME', 'USER', 'LOGNAME', 'XDG_RUNTIME_DIR', 'DBUS_SESSION_BUS_ADDRESS'];

const ROUTE_VARIABLES = [
  ...LOGIN_VARIABLES,
  ...ENGINE_VARIABLES,
  ...['XDG_CONFIG_HOME', 'XDG_STATE_HOME', 'XDG_CACHE_HOME', 'XDG_DATA_HOME', 'TMPDIR', 'WSL_DISTRO_NAME'],
  ...['CONTAINERS_CONF', 'CONTAINERS_STORAGE_CONF', 'KUBECONFIG'],
];

/** The caller's variables that lead to its workspaces, with any that are named. They hold no secret, so they can be stored. */
export function routeVariables(more: string[]): Record<string, string> {
  // A later `docker context use` must not lead to another engine.
  const docker = ifPossible(() => dockerEndpoint().address);
  return {
    ...harmlessVariables([...ROUTE_VARIABLES, ...more]),
    ...(docker?.startsWith('unix:///') && { DOCKER_HOST: docker }),
  };
}

/** PATH, and those of the named variables that are set and hold no secret. */
export function harmlessVariables(names: string[]): Record<string, string> {
  const { env } = caller();
  const given = names.flatMap((name) => (env[name] ? [[name, env[name]] as const] : []));
  const folders = (env.PATH ?? '').split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  return {
    PATH: [...new Set(folders)].join(path.delimiter),
    ...Object.fromEntries(given.filter(([name, value]) => !holdsSecret(name, value))),
  };
}

/** Whether a value has a URL's password, or a proxy's user name, which is often a token. */
export function holdsSecret(name: string, value: string): boolean {
  return /proxy/i.test(name) ? value.includes('@') : /:\/\/[^/@]*:.*@/.test(value);
}
