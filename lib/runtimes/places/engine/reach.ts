import path from 'node:path';
import { DEVCONTAINER_ENGINES } from '../../../engines/engines.ts';
import type { Engine } from '../../../engines/engine.ts';
import { dockerEndpoint } from '../../../link/engine-endpoint.ts';
import { ENGINE_VARIABLES } from '../../../link/route.ts';
import { CONNECTION_OPTIONS } from '../../../link/ssh-destination.ts';
import { actFor, caller } from '../../../system/caller.ts';
import { hexDigest } from '../../../system/digest.ts';
import { readText, writeAtomically } from '../../../system/files.ts';
import { statePath } from '../../../system/paths.ts';
import { findOnPath, isExecutable } from '../../../system/processes.ts';
import { quote, quoteCommand } from '../../../system/quote.ts';
import type { Place } from '../../../workspace/copy.ts';

export type EnginePlace = Place & { kind: 'engine' };

/** Without these options, Docker would sign in for each request, and forward what the user's SSH config says. */
const SSH_OPTIONS = [
  ...CONNECTION_OPTIONS,
  ...['BatchMode=yes', 'RequestTTY=no', 'PermitLocalCommand=no'],
  ...['ControlMaster=auto', 'ControlPersist=10', 'ControlPath=%C'],
];

/** No option can empty `SendEnv`, so this unsets the variables that it names, but for those that `ssh` itself needs. */
const WITHHOLD_VARIABLES = `set -f
names=$(awk 'BEGIN { for (name in ENVIRON) if (name ~ /^[A-Za-z_][A-Za-z0-9_]*$/) print name }')
for pattern in $("$ssh" -G "$@" </dev/null | sed -n 's/^sendenv //p'); do
  for name in $names; do
    case $name in PATH | HOME | SSH_AUTH_SOCK) ;; $pattern) unset "$name" ;; esac
  done
done`;

/** Runs `work` with the variables that lead the engine's command and API to the place. */
export function atPlace<Result>(place: EnginePlace, work: (engine: Engine) => Result): Result {
  const own = Object.entries(caller().env).filter(([name]) => !ENGINE_VARIABLES.includes(name));
  const env = { ...Object.fromEntries(own), ...place.variables };
  // A context may lead over SSH too.
  const address = place.engine === 'docker' ? actFor({ ...caller(), env }, dockerEndpoint).address : '';
  if (address.startsWith('ssh:')) env.PATH = [sshWrapperFolder(), env.PATH].join(path.delimiter);
  return actFor({ ...caller(), env }, () => work(DEVCONTAINER_ENGINES[place.engine]()));
}

/** A folder with an `ssh` that shares one connection and forwards nothing. */
function sshWrapperFolder(): string {
  const ssh = findOnPath('ssh') ?? 'ssh';
  if (ssh.startsWith(statePath())) return path.dirname(ssh);
  const folder = statePath('ssh-v1', hexDigest(ssh, 8));
  const options = SSH_OPTIONS.flatMap((option) => ['-o', option]);
  // A socket's path may be only 104 bytes long, so it counts from this folder.
  const connect = `cd ${quote(folder)} && exec ${quoteCommand([ssh, ...options])} "$@"`;
  const text = `#!/bin/sh\nssh=${quote(ssh)}\n${WITHHOLD_VARIABLES}\n${connect}\n`;
  const file = path.join(folder, 'ssh');
  if (readText(file) !== text || !isExecutable(file)) writeAtomically(file, text, { mode: 0o700 });
  return folder;
}
