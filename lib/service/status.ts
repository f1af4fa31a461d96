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

export function statusOf(store: Store): ServiceStatus {
  const service = liveService(store);
  const time = (at: number | null | undefined): string | null => (at ? new Date(at).toISOString() : null);
  const {
    enabled = 0,
    disabled = 0,
    nextDueAt,
  } = store.get<Record<string, number>>(
    `SELECT total(definition ->> 'enabled') AS enabled, total(NOT definition ->> 'enabled') AS disabled,
       min(nextDueAt) AS nextDueAt FROM triggers`,
  ) ?? {};
  const { queued = 0, heldUp = 0 } =
    store.get<Record<string, number>>(
      "SELECT count(*) AS queued, total(postponements > 0) AS heldUp FROM runs WHERE state = 'queued'",
    ) ?? {};
  const started = store.all<{ owner: string | null }>("SELECT owner FROM runs WHERE state = 'running'");
  return {
    state: service ? (service.isResponsive ? 'running' : 'unresponsive') : 'stopped',
    pid: service?.pid ?? null,
    version: service?.version ?? null,
    startedAt: time(service?.startedAt),
    triggers: { enabled, disabled, nextDueAt: time(nextDueAt) },
    runs: { running: started.filter(({ owner }) => owner !== null && isAlive(owner)).length, queued, heldUp },
    monitors: describeMonitors(store),
  };
}
