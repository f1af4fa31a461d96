import { sortCodexArguments } from '../../codex/arguments.ts';
import { pickSettings, type Settings } from '../../settings/table.ts';
import { SESSION_SETTINGS } from '../../settings/uses.ts';
import { caller } from '../../system/caller.ts';
import { digestOf } from '../../system/digest.ts';
import { ifPossible } from '../../system/if-possible.ts';
import type { ClientKind } from '../clients.ts';
import type { SessionSpec } from '../spec.ts';

/** A shell changes these by itself from one command to the next. */
const SHELL_BOOKKEEPING = ['_', 'OLDPWD', 'PWD', 'SHLVL'];

/** Two commands get the same session only if nothing that an opening reads from its caller differs between them. */
export function sessionKey({ settings, typed = {}, request }: SessionSpec, kind: ClientKind): string {
  const { env, cwd, user } = caller();
  const names = Object.keys(env).filter((name) => !SHELL_BOOKKEEPING.includes(name));
  const variables = names.sort().map((name) => [name, env[name]]);
  const asked = [ofSession(settings), ofSession(typed), request, kind];
  return digestOf([asked, variables, ifPossible(cwd), user.canAsk(), user.assumesYes], 64);
}

/** A prompt, and the options that only Codex's client reads, are no part of a session. */
function ofSession({ 'codex-arg': words = [], ...settings }: Settings): unknown {
  return [pickSettings(settings, SESSION_SETTINGS), { ...sortCodexArguments(words), clientArgs: [] }];
}
