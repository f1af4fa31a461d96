import { PassThrough } from 'node:stream';
import { engineLink } from '../../link/engine-link.ts';
import { type Link, LINK_LOST, runScript, type Script } from '../../link/link.ts';
import { type Reports, reportsIn, withReports } from '../../link/reports.ts';
import { Failure } from '../../system/errors.ts';
import { type Process, start } from '../../system/processes.ts';
import { startInForeground } from '../../system/tether.ts';
import type { Cluster } from '../../workspace/copy.ts';
import { clusterFailure, kubectlCommand } from './kubectl.ts';

/** kubectl adds this line when a command has failed. It exits with 1 for a failure of its own too. */
const EXIT_LINE = /command terminated with exit code \d+\n$/;

export function podLink(cluster: Cluster, pod: string, container: string): Link {
  const exec = (command: readonly string[], ...options: string[]): ReturnType<typeof kubectlCommand> =>
    kubectlCommand(cluster, ['exec', '--stdin', ...options, pod, `--container=${container}`, '--', ...command]);
  return engineLink(
    (command) => {
      const [program, args, options] = exec(command);
      return Promise.resolve(withOwnStatus(start(program, args, { ...options, detached: true })));
    },
    (command) => Promise.resolve(startInForeground(...exec(command, '--tty'))),
  );
}

/** Gives the command's own stderr and status, and `LINK_LOST` if kubectl has none to tell. */
function withOwnStatus(running: Process): Process {
  const stderr = new PassThrough();
  let hasCommandEnded = false;
  running.stderr.on('data', (chunk: Buffer) => {
    const at = chunk.toString('latin1').search(EXIT_LINE);
    hasCommandEnded = at !== -1;
    stderr.write(hasCommandEnded ? chunk.subarray(0, at) : chunk);
  });
  const logged = new Promise((resolve) => running.stderr.once('close', resolve)).then(() => stderr.end());
  const exited = running.exited.then(async (status) => {
    await logged;
    return status === 0 || hasCommandEnded ? status : LINK_LOST;
  });
  exited.catch(() => undefined);
  return { ...running, stderr, exited };
}

/** Runs a script in a pod. `kubectl exec` can cut output short and still succeed, so the script must report `done`. */
export async function runInPod(cluster: Cluster, link: Link, script: Script, limitMs?: number): Promise<Reports> {
  const outcome = await runScript(link, withReports({ ...script, text: `${script.text}\nreport done` }), limitMs);
  const reports = reportsIn(outcome);
  if (reports('done').length > 0) return reports;
  if (outcome.status === LINK_LOST && outcome.stderr) throw clusterFailure(cluster, outcome.stderr);
  throw new Failure('link-lost', `A command in the pod was cut short. ${outcome.stderr}`.trim(), { fix: 'Try again.' });
}
