import { existsSync } from 'node:fs';
import { describeMonitors, type MonitorStatus } from '../monitor/monitors.ts';
import { automationFile, Store } from '../store/database.ts';
import { isAlive } from '../store/owners.ts';
import { liveOnDemand, type LiveScheduler, liveService } from '../triggers/presence.ts';
import type { SessionReport } from './protocol.ts';
import { type SurveyedService, surveyServices } from './survey.ts';

interface StoredWork {
  triggers: { enabled: number; disabled: number; nextDueAt: string | null };
  /** `heldUp` counts the queued runs that have tried to start and could not. */
  runs: { running: number; queued: number; heldUp: number };
  monitors: MonitorStatus[];
}

export interface ServiceStatus extends StoredWork {
  state: 'running' | 'unresponsive' | 'stopped';
  /** Of several services, this is the one that fires the triggers, or else the latest. */
  pid: number | null;
  version: string | null;
  startedAt: string | null;
  sessions: SessionReport[];
  turns: { working: number; needsYou: number };
}

export interface Findings {
  services: SurveyedService[];
  scheduler: LiveScheduler | undefined;
  work: StoredWork;
}

const NO_WORK: StoredWork = {
  triggers: { enabled: 0, disabled: 0, nextDueAt: null },
  runs: { running: 0, queued: 0, heldUp: 0 },
  monitors: [],
};

/** Looks at every service and at the database, and makes neither. */
export async function findServices(): Promise<Findings> {
  const services = await surveyServices();
  if (!existsSync(automationFile())) return { services, scheduler: undefined, work: NO_WORK };
  const store = new Store();
  try {
    return { services, scheduler: liveService(store) ?? liveOnDemand(store), work: storedWorkOf(store) };
  } finally {
    store.close();
  }
}

export function serviceStatusOf({ services, scheduler, work }: Findings): ServiceStatus {
  // A service of version 0.1.0 is a scheduler that has no address.
  const chief = services.find(({ pid }) => pid === scheduler?.pid) ?? scheduler ?? services[0];
  const isSilent = scheduler?.isResponsive === false || services.some(({ sessions }) => !sessions);
  const sessions = services.flatMap((service) => service.sessions ?? []);
  const activities = sessions.flatMap(({ turns }) => turns.map(({ activity }) => activity));
  const needsYou = activities.filter((activity) => activity === 'needs-you').length;
  return {
    state: chief ? (isSilent ? 'unresponsive' : 'running') : 'stopped',
    pid: chief?.pid ?? null,
    version: chief?.version ?? null,
    startedAt: timeOf(chief?.startedAt),
    sessions,
    turns: { working: activities.length - needsYou, needsYou },
    ...work,
  };
}

function storedWorkOf(store: Store): StoredWork {
  const triggers = store.one<{ enabled: number; disabled: number; nextDueAt: number | null }>(
    `SELECT total(definition ->> 'enabled') AS enabled, total(NOT definition ->> 'enabled') AS disabled,
       min(nextDueAt) AS nextDueAt FROM triggers`,
  );
  const waiting = store.one<{ queued: number; heldUp: number }>(
    "SELECT count(*) AS queued, total(postponements > 0) AS heldUp FROM runs WHERE state = 'queued'",
  );
  const started = store.all<{ owner: string | null }>("SELECT owner FROM runs WHERE state = 'running'");
  return {
    triggers: { ...triggers, nextDueAt: timeOf(triggers.nextDueAt) },
    runs: { running: started.filter(({ owner }) => isAlive(owner)).length, ...waiting },
    monitors: describeMonitors(store),
  };
}

function timeOf(at: number | null | undefined): string | null {
  return at ? new Date(at).toISOString() : null;
}
