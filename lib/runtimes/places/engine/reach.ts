import path from 'node:path';
import { DEVCONTAINER_ENGINES } from '../../../engines/engines.ts';
import type { Engine } from '../../../engines/engine.ts';
import { ENGINE_VARIABLES } from '../../../link/route.ts';
import { actFor, caller } from '../../../system/caller.ts';
import { hexDigest } from '../../../system/digest.ts';
import { readText, writeAtomically } from '../../../system/files.ts';
import { statePath } from '../../../system/paths.ts';
import { findOnPath, isExecutable } from '../../../system/processes.ts';
import { quoteCommand } from '../../../system/quote.ts';
import type { Place } from '../../../workspace/copy.ts';

export type EnginePlace = Place & { kind: 'engine' };

/** Docker signs in anew for each request, and forwards what the user's SSH config says. */
const SSH_OPTIONS = [
  ...['ForwardAgent=no', 'ForwardX11=no', 'GSSAPIDelegateCredentials=no', 'ClearAllForwardings=yes', 'BatchMode=yes'],
  ...['ControlMaster=auto', 'ControlPersist=10', 'ServerAliveInterval=10', 'ServerAliveCountMax=3'],
];

/** Runs `work` with the variables that lead the engine's command and API to the place. */
export function atPlace<Result>(place: EnginePlace, work: (engine: Engine) => Result): Result {
  const own = Object.entries(caller().env).filter(([name]) => !ENGINE_VARIABLES.includes(name));
  const env = { ...Object.fromEntries(own), ...place.variables };
  if (env.DOCKER_HOST?.startsWith('ssh:')) env.PATH = [sshWrapperFolder(), env.PATH].join(path.delimiter);
  return actFor({ ...caller(), env }, () => work(DEVCONTAINER_ENGINES[place.engine]()));
}

/** A folder with an `ssh` that shares one connection and forwards nothing. */
function sshWrapperFolder(): string {
  const ssh = findOnPath('ssh') ?? 'ssh';
  if (ssh.startsWith(statePath())) return path.dirname(ssh);
  const folder = statePath('ssh-v1', hexDigest(ssh, 8));
  const options = [...SSH_OPTIONS, 'ControlPath=%C'].flatMap((option) => ['-o', option]);
  // A socket's path may be only 104 bytes long, so it counts from this folder.
  const text = `#!/bin/sh\n${quoteCommand(['cd', folder])} && exec ${quoteCommand([ssh, ...options])} "$@"\n`;
  const file = path.join(folder, 'ssh');
  if (readText(file) !== text || !isExecutable(file)) writeAtomically(file, text, { mode: 0o700 });
  return folder;
}
