import { rmSync } from 'node:fs';
import path from 'node:path';
import type { EngineQuirks } from '../../engines/engine.ts';
import { dockerMissing } from '../../link/engine-endpoint.ts';
import { readText, writeAtomically } from '../../system/files.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { findOnPath } from '../../system/processes.ts';
import { quote } from '../../system/quote.ts';

/** What the Dev Containers CLI has no option for. */
export interface EngineAdditions {
  runArgs?: string[];
  /** Compose files that `up` merges over the project's own. */
  composeFiles?: string[];
  /** The command that would make the containers is written to this file instead, and `up` then fails. */
  recordTo?: string;
}

interface EngineWrapper {
  /** The options that make the Dev Containers CLI run the wrapper in place of the engine's commands. */
  options: string[];
  /** Ends the `run` client, if there was one. It forwards no signals, so the container runs on. */
  endFollower(): void;
}

/** `devcontainer up` leaves its `docker run` behind, following the container's output. The wrapper notes its pid. */
export function wrapEngineCommand(
  name: string,
  stateFolder: string,
  additions: EngineAdditions = {},
  { podmanSocket, needsNoLabel }: Partial<EngineQuirks> = {},
): EngineWrapper {
  const docker = findOnPath(name);
  // The CLI maps the user for Podman only if it finds Podman's command. Compose still needs Docker's.
  const podman = podmanSocket ? findOnPath('podman') : undefined;
  const command = docker ?? podman;
  if (!command) throw dockerMissing();
  const onPodman = podman ? `[ "$1" = compose ] || exec ${quote(podman)} ${quote(`--url=${podmanSocket}`)} "$@"` : '';
  const labelling = needsNoLabel && !podman ? ['--security-opt=label=disable'] : [];
  const file = path.join(stateFolder, name);
  const pidFile = `${file}-run.pid`;
  rmSync(pidFile, { force: true });
  const record = additions.recordTo ? `printf '%s\\0' "$0" "$@" >${quote(additions.recordTo)}; exit 1` : ':';
  const onRun = `if [ "$1 $2" = 'run --sig-proxy=false' ]; then
  ${record}
  echo $$ >${quote(pidFile)}
  shift 2
  set -- run --sig-proxy=false ${[...(additions.runArgs ?? []), ...labelling].map(quote).join(' ')} "$@"
fi`;
  const added = additions.composeFiles?.map(addComposeFile) ?? [];
  const onUp = [`case " $* " in *' up -d '*) ${record} ;; esac`, ...added].join('\n');
  const prelude = `${onRun}\n${onPodman}\n[ "$1" != compose ] || { :\n${onUp}\n}`;
  const options = ['--docker-path', writeWrapper(file, command, prelude)];
  const compose = findOnPath('docker-compose');
  if (compose) options.push('--docker-compose-path', writeWrapper(`${stateFolder}/docker-compose`, compose, onUp));
  return {
    options,
    endFollower() {
      const pid = Number(readText(pidFile));
      rmSync(pidFile, { force: true });
      if (pid > 0) ifPossible(() => process.kill(pid, 'SIGKILL'));
    },
  };
}

/** Puts `-f FILE` before the subcommand `up`. A project, file or service may have that name too. */
function addComposeFile(file: string): string {
  return `previous= added=
for word do
  shift
  case $added:$previous:$word in
    :-f:up | :--project-name:up) ;;
    :*:up) set -- "$@" -f ${quote(file)} && added=1 ;;
  esac
  set -- "$@" "$word"
  previous=$word
done`;
}

function writeWrapper(file: string, command: string, prelude: string): string {
  writeAtomically(file, `#!/bin/sh\n${prelude}\nexec ${quote(command)} "$@"\n`, { mode: 0o700 });
  return file;
}
