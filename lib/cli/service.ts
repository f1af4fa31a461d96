import { existsSync } from 'node:fs';
import { version } from '../../package.json';
import { openQueue } from '../runs/queue.ts';
import { installService, serviceManager } from '../service/install.ts';
import { becomeService, serviceAdopts } from '../service/service.ts';
import { type ServiceStatus, serviceStatusOf } from '../service/status.ts';
import { isLingering, LINGER_ADVICE } from '../service/systemd.ts';
import { note, warn } from '../system/dialog.ts';
import type { Command, Definition, Invocation } from './command.ts';
import { factLines, print, printJson } from './output.ts';

const STATUS: Command = {
  usage: 'service status',
  describe: 'Say whether it is running, and what it has to do',
  options: ['json'],
  run: showStatus,
};

export const command: Definition = {
  ...STATUS,
  subcommands: [
    {
      usage: 'service run',
      describe: 'Run it in the foreground',
      settings: ['parallel'],
      run: serve,
    },
    {
      usage: 'service install',
      describe: 'Have systemd or launchd keep it running; again, to restart it',
      settings: ['parallel', 'yes'],
      run: install,
    },
    {
      usage: 'service uninstall',
      describe: 'Stop it, and remove its unit or agent',
      run: uninstall,
    },
    STATUS,
  ],
};

async function serve({ options, cleanup }: Invocation): Promise<number> {
  const { prepareWorker } = await import('../session/worker.ts');
  const { worker } = prepareWorker(options, serviceAdopts, cleanup);
  await becomeService(worker, cleanup, (pid) =>
    note(`The service is running already, as process ${pid}. This one will take over if that one ends.`),
  );
  note(`The service is running, as process ${process.pid}.`);
  return new Promise<never>(() => undefined);
}

async function install({ options, cleanup }: Invocation): Promise<void> {
  await installService(openQueue(cleanup).store, options.parallel ? ['--parallel', String(options.parallel)] : []);
}

async function uninstall(): Promise<void> {
  const manager = serviceManager();
  if (existsSync(manager.file)) {
    await manager.uninstall();
    note(`Removed ${manager.file}. Your triggers, monitors and runs are kept.`);
  } else note('The service is not installed.');
}

async function showStatus({ options, cleanup }: Invocation): Promise<number> {
  const status = serviceStatusOf(openQueue(cleanup).store);
  const { file, logs } = serviceManager();
  const installed = existsSync(file) ? file : null;
  if (options.json) printJson({ ...status, installed });
  else print(details(status, installed));
  if (status.state !== 'running')
    note(installed ? `See why with: ${logs}` : 'Start it with `codex-devpod service install` or `service run`.');
  else if (status.version !== version) warn(`It runs version ${status.version}. \`service install\` restarts it.`);
  if (installed && process.platform === 'linux' && (await isLingering()) === false) warn(LINGER_ADVICE);
  return status.state === 'running' ? 0 : 1;
}

function details({ state, pid, startedAt, triggers, runs, monitors }: ServiceStatus, installed: string | null): string {
  const next = triggers.nextDueAt ? `; next due ${triggers.nextDueAt}` : '';
  const heldUp = runs.heldUp > 0 ? `, of which ${runs.heldUp} cannot start: see \`runs --state queued\`` : '';
  const facts = {
    Service: pid === null ? state : `${state}: process ${pid}, since ${startedAt}`,
    Installed: installed ?? 'no',
    Triggers: `${triggers.enabled} enabled, ${triggers.disabled} disabled${next}`,
    Runs: `${runs.running} running, ${runs.queued} queued${heldUp}`,
  };
  const watched = monitors
    .filter(({ isSaved, isRunning }) => isSaved || isRunning)
    .map(({ folder, isRunning, problem, waitingFiles }) => ({
      Monitor: `${folder}: ${problem ?? (isRunning ? 'watching' : 'stopped')}; ${waitingFiles} changes waiting`,
    }));
  return [facts, ...watched].flatMap((group) => factLines(group, 10)).join('\n');
}
