import { chmodSync, rmSync } from 'node:fs';
import path from 'node:path';
import { dockerMissing } from '../../link/engine-endpoint.ts';
import { hasCode } from '../../system/errors.ts';
import { readText, writeAtomically } from '../../system/files.ts';
import { findOnPath } from '../../system/processes.ts';
import { quote } from '../../system/quote.ts';
import type { Engine } from '../engine/engine.ts';

export interface EngineWrapper {
  /** For the Dev Containers CLI to run in place of the engine's command. */
  file: string;
  /** Ends the `run` client, if there was one. It forwards no signals, so the container runs on. */
  endFollower(): void;
}

/** `devcontainer up` leaves its `docker run` behind, following the container's output. The wrapper notes its pid. */
export function wrapEngineCommand(engine: Engine, stateFolder: string): EngineWrapper {
  const command = findOnPath(engine.name);
  if (!command) throw dockerMissing();
  const file = path.join(stateFolder, engine.name);
  const pidFile = `${file}-run.pid`;
  rmSync(pidFile, { force: true });
  const notePid = `[ "$1 $2" != 'run --sig-proxy=false' ] || echo $$ >${quote(pidFile)}`;
  writeAtomically(file, `#!/bin/sh\n${notePid}\nexec ${quote(command)} "$@"\n`);
  chmodSync(file, 0o700);
  return {
    file,
    endFollower() {
      const pid = Number(readText(pidFile));
      rmSync(pidFile, { force: true });
      try {
        if (pid > 0) process.kill(pid, 'SIGKILL');
      } catch (error) {
        if (!hasCode(error, 'ESRCH')) throw error;
      }
    },
  };
}
