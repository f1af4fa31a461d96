import { ENGINE_VARIABLES, harmlessVariables, holdsSecret, LOGIN_VARIABLES } from '../link/route.ts';
import { actFor, caller, type Caller } from '../system/caller.ts';
import type { Launch } from './run.ts';

/** The variables that work in the background is given, since nothing there reads the user's shell profile. */
export const KEPT_VARIABLES = [
  ...['LANG', 'SHELL', 'TZ', 'XDG_CONFIG_HOME', 'XDG_STATE_HOME', 'XDG_CACHE_HOME', 'XDG_DATA_HOME'],
  ...ENGINE_VARIABLES,
  ...['CODEX_SQLITE_HOME', 'WSL_DISTRO_NAME'],
  ...['SSL_CERT_FILE', 'SSL_CERT_DIR', 'NODE_EXTRA_CA_CERTS', 'CODEX_CA_CERTIFICATE'],
  ...['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY', 'NO_PROXY'].flatMap((name) => [name, name.toLowerCase()]),
];

/** The kept variables that are set, but that hold a secret. */
export function withheldVariables(): string[] {
  return KEPT_VARIABLES.filter((name) => holdsSecret(name, caller().env[name] ?? ''));
}

/** The caller's variables, as a launch stores them. */
export function variablesToStore(): Launch['variables'] {
  return {
    ...harmlessVariables(KEPT_VARIABLES),
    ...Object.fromEntries(withheldVariables().map((name) => [name, null])),
  };
}

/** Runs `work` with the caller's variables, but with the engine that the launch was made for. */
export function withEngineOf<Result>({ variables }: Launch, work: () => Result): Result {
  if (!variables) return work();
  const chosen = ENGINE_VARIABLES.filter((name) => variables[name] !== null);
  const own = Object.entries(caller().env).filter(([name]) => !chosen.includes(name));
  return withVariables([...own, ...chosen.map((name): Variable => [name, variables[name]])], work);
}

/** Runs `work` with the launch's variables, and none from the terminal that happened to start this process. */
export function withVariablesOf<Result>({ variables }: Launch, work: () => Result): Result {
  if (!variables) return work();
  const own = [...LOGIN_VARIABLES, 'XDG_STATE_HOME'].map((name): Variable => [name, caller().env[name]]);
  return withVariables([...Object.entries(variables), ...own], work);
}

/** Lent variables are kept at least this long, since their task may not be in the queue yet. */
const LENT_FOR_AT_LEAST_MS = 60_000;
const lent = new Map<string, { env: Caller['env']; at: number }>();

/** Gives these workspaces the caller's whole environment. It holds secrets, so it lasts only as long as this process. */
export function lendVariables(keys: string[]): void {
  for (const key of keys) lent.set(key, { env: caller().env, at: performance.now() });
}

export function forgetLent(key: string): void {
  if (performance.now() - (lent.get(key)?.at ?? 0) > LENT_FOR_AT_LEAST_MS) lent.delete(key);
}

/** Runs `work` with the variables that were lent to the launch's workspace. Undefined if there are none. */
export function withLentVariables<Result>({ key }: Launch, work: () => Result): Result | undefined {
  const env = lent.get(key)?.env;
  return env && actFor({ ...caller(), env }, work);
}

type Variable = [name: string, value: string | null | undefined];

function withVariables<Result>(variables: Variable[], work: () => Result): Result {
  const set = variables.filter((variable): variable is [string, string] => typeof variable[1] === 'string');
  return actFor({ ...caller(), env: Object.fromEntries(set) }, work);
}
