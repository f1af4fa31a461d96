import path from 'node:path';
import { caller } from '../../system/caller.ts';

// What the Dev Containers CLI, Compose and the engines' commands need in order to work.
const PLAIN = /^(HOME|PATH|USER|LOGNAME|LANG|LC_ALL|TMPDIR|XDG_(RUNTIME_DIR|(CONFIG|DATA|CACHE)_HOME))$/;
const SETTINGS = new RegExp(
  `^(${[
    'DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS|TLS_VERIFY|API_VERSION|BUILDKIT|DEFAULT_PLATFORM)',
    'BUILDX_(BUILDER|CONFIG)',
    'COMPOSE_(PROJECT_NAME|PROFILES)',
    'CONTAINER_(HOST|CONNECTION|SSHKEY)',
    'CONTAINERS_(CONF|STORAGE_CONF|REGISTRIES_CONF)',
    'REGISTRY_AUTH_FILE|DBUS_SESSION_BUS_ADDRESS|SSH_AUTH_SOCK',
    'SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS',
    '(HTTPS?|NO)_PROXY|(https?|no)_proxy',
  ].join('|')})$`,
);

/** A tool variable cannot be kept from a configuration that names it, since the tools that read that file need it. */
export function isToolVariable(name: string): boolean {
  return PLAIN.test(name) || SETTINGS.test(name);
}

/** The whole environment of a tool that reads the project's files: no other host variable can be interpolated. */
export function toolEnvironment(approved: Record<string, string>): NodeJS.ProcessEnv {
  const needed = Object.entries(caller().env).filter(([name]) => isToolVariable(name));
  // A relative entry would find the project's own `git` or `docker`.
  const folders = (caller().env.PATH ?? '').split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  return { ...Object.fromEntries(needed), ...approved, PATH: folders.join(path.delimiter) };
}

/** Tool variables that hold a password, as a proxy's URL may. */
export function variablesWithPasswords(): [name: string, value: string][] {
  return Object.entries(caller().env).flatMap(([name, value = '']) =>
    SETTINGS.test(name) && /^[^/@]*:[^/@]*@/.test(value.replace(/^\w+:\/\//, '')) ? [[name, value]] : [],
  );
}
