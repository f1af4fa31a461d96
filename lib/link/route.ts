import path from 'node:path';
import { caller } from '../system/caller.ts';
import { ifPossible } from '../system/if-possible.ts';
import { dockerEndpoint } from './engine-endpoint.ts';

/** These name places and programs. */
const ROUTE_VARIABLES = [
  ...['HOME', 'USER', 'LOGNAME', 'TMPDIR', 'WSL_DISTRO_NAME', 'DBUS_SESSION_BUS_ADDRESS'],
  ...['XDG_CONFIG_HOME', 'XDG_STATE_HOME', 'XDG_CACHE_HOME', 'XDG_DATA_HOME', 'XDG_RUNTIME_DIR'],
  ...['DOCKER_HOST', 'DOCKER_CONTEXT', 'DOCKER_CONFIG', 'DOCKER_CERT_PATH', 'DOCKER_TLS_VERIFY'],
  ...['CONTAINER_HOST', 'CONTAINER_CONNECTION', 'CONTAINERS_CONF', 'CONTAINERS_STORAGE_CONF'],
  ...['DEVPOD_HOME', 'DEVPOD_CONFIG', 'DEVSY_HOME', 'DEVSY_CONFIG', 'KUBECONFIG'],
];
const URL_WITH_PASSWORD = /:\/\/[^/@]*:.*@/;

/** The caller's variables that lead to its workspaces, with any that are named. They hold no secret, so they can be stored. */
export function routeVariables(more: string[]): Record<string, string> {
  const { env } = caller();
  const given = [...ROUTE_VARIABLES, ...more].flatMap((name) => (env[name] ? [[name, env[name]] as const] : []));
  const folders = (env.PATH ?? '').split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  // A later `docker context use` must not lead to another engine.
  const docker = ifPossible(() => dockerEndpoint().address);
  return {
    PATH: folders.join(path.delimiter),
    ...Object.fromEntries(given.filter(([, value]) => !URL_WITH_PASSWORD.test(value))),
    ...(docker?.startsWith('unix:///') && { DOCKER_HOST: docker }),
  };
}
