import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { isRunning } from '../../lib/store/owners.ts';
import { ifPossible } from '../../lib/system/if-possible.ts';
import { poll } from '../../lib/system/poll.ts';

type Cli = { cli(args: string[]): Promise<{ stdout: string }> };

/** The address of each running service whose state folder is the usual one of a home in `root`, or `root/NAME`. */
export function servicesOf(root: string) {
  const states = readdirSync(root).flatMap((name) => [name, `${name}/.local/state`]);
  const folders = states.map((state) => path.join(root, state, 'codex-devpod/service-v1'));
  const files = folders.flatMap(
    (folder) => ifPossible(() => readdirSync(folder).map((name) => `${folder}/${name}`)) ?? [],
  );
  const addresses = files
    .filter((file) => file.endsWith('.json'))
    .flatMap((file) => ifPossible(() => JSON.parse(readFileSync(file, 'utf8'))) ?? []);
  return addresses.filter(isRunning);
}

/** Ends the services that a test's commands have started. */
export async function endServices(root: string) {
  const ending = (ifPossible(() => servicesOf(root)) ?? []).map(async (service) => {
    ifPossible(() => process.kill(service.pid, 'SIGTERM'));
    if (!(await poll(() => !isRunning(service), { limitMs: 3000, everyMs: 10 })))
      ifPossible(() => process.kill(service.pid, 'SIGKILL'));
  });
  await Promise.all(ending);
}

export async function sessionsOf(host: Cli) {
  return JSON.parse((await host.cli(['sessions', '--json'])).stdout);
}

/** The state of the conversation that `sessions` lists first. */
export async function stateOf(host: Cli) {
  return (await sessionsOf(host))[0]?.state;
}
