import { serviceManager } from '../../service/install.ts';
import { type Findings, findServices } from '../../service/status.ts';
import { stopServices } from '../../service/stop.ts';
import { type SurveyedService, surveyServices } from '../../service/survey.ts';
import { assumesYes, canAsk, confirm, note } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { firstFew } from '../../system/wording.ts';

const MOST_NAMED = 10;

export async function stop(): Promise<void> {
  // A damaged database must not keep the service from being stopped, since the repair needs that.
  const found: Partial<Findings> = await findServices().catch(async () => ({ services: await surveyServices() }));
  const { services = [], scheduler, work } = found;
  // A service of version 0.1.0 is a scheduler that has no address, and so lists no turns.
  const old = scheduler && !services.some(({ pid }) => pid === scheduler.pid) ? [scheduler] : [];
  const oldRuns = old.length > 0 && work?.runs.running ? [`Runs: ${work.runs.running}`] : [];
  await agreeToEnd([...turnsIn(services), ...oldRuns]);
  const all = [
    ...services.map((service) => ({ ...service, isSilent: !service.sessions })),
    ...old.map((service) => ({ ...service, isSilent: !service.isResponsive })),
  ];
  await stopServices(all, serviceManager());
  if (all.length === 0) return note('The service is not running.');
  note('Stopped the service.');
  if (work?.triggers.nextDueAt ?? work?.monitors.some(({ isSaved }) => isSaved))
    note('Triggers and saved monitors wait until it starts again: with your next session, or `service start`.');
}

/** A line for each turn. A run that has started is a turn too. */
export function turnsIn(services: SurveyedService[]): string[] {
  const sessions = services.flatMap((service) => service.sessions ?? []);
  return sessions.flatMap(({ name, turns }) => turns.map(({ title }) => `${name}: ${title || 'a run'}`));
}

export async function agreeToEnd(turns: string[]): Promise<void> {
  if (turns.length === 0 || assumesYes()) return;
  const notice = ['Stopping the service would interrupt:', ...firstFew(turns, MOST_NAMED)].join('\n  ');
  if (!canAsk()) throw new Failure('not-confirmed', notice, { fix: 'Let that end, or accept it with --yes.' });
  note(notice);
  if (!(await confirm('Stop it all the same?')))
    throw new Failure('declined', 'The service was not stopped.', { fix: '`codex-devpod sessions` shows its turns.' });
}
