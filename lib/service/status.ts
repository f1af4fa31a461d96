import { describeMonitors, type MonitorStatus } from '../monitor/monitors.ts';
import type { Store } from '../store/database.ts';
import { isAlive } from '../store/owners.ts';
import { liveService } from '../triggers/presence.ts';

export interface ServiceStatus {
  state: 'running' | 'unresponsive' | 'stopped';
  pid: number | null;
  version: string | null;
  startedAt: string | null;
  triggers: { enabled: number; disabled: number; nextDueAt: string | null };
  /** `heldUp` counts the queued runs that have tried to start and could not. */
  runs: { running: number; queued: number; heldUp: number };
  monitors: MonitorStatus[];
}

export function serviceStatusOf(store: Store): ServiceStatus {
  const service = liveService(store);
  const time = (at: number | null | undefined): string | null => (at ? new Date(at).toISOString() : null);
  const triggers = store.one<{ enabled: number; disabled: number; nextDueAt: number | null }>(
    `SELECT total(definition ->> 'enabled') AS enabled, total(NOT definition ->> 'enabled') AS disabled,
       min(nextDueAt) AS nextDueAt FROM triggers`,
  );
  const waiting = store.one<{ queued: number; heldUp: number }>(
    "SELECT count(*) AS queued, total(postponements > 0) AS heldUp FROM runs WHERE state = 'queued'",
  );
  const started = store.all<{ owner: string | null }>("SELECT owner FROM runs WHERE state = 'running'");
  return {
    state: service ? (service.isResponsive ? 'running' : 'unresponsive') : 'stopped',
    pid: service?.pid ?? null,
    version: service?.version ?? null,
    startedAt: time(service?.startedAt),
    triggers: { ...triggers, nextDueAt: time(triggers.nextDueAt) },
    runs: { running: started.filter(({ owner }) => isAlive(owner)).length, ...waiting },
    monitors: describeMonitors(store),
  };
}
