import type { ControlMethods } from '../control/protocol.ts';
import type { SessionPool } from '../session/pool/pool.ts';
import type { PooledSession } from '../session/pool/pooled-session.ts';
import { Failure } from '../system/errors.ts';
import type { SessionMethods, SessionReport } from './protocol.ts';

export function sessionMethods(sessions: SessionPool): SessionMethods & Pick<ControlMethods, 'releaseIdle'> {
  return {
    listSessions: (filter) => sessions.select(filter).flatMap(reportOf),
    releaseIdle: (filter) => sessions.releaseIdle(filter),
    closeSessions: (filter, reason) => sessions.close(filter, stoppedFailure(reason)),
  };
}

export function stoppedFailure(reason: string): Failure {
  return new Failure('service-stopped', reason, { fix: 'Conversations are kept: see `codex-devpod sessions`.' });
}

function reportOf({ session, audience }: PooledSession): SessionReport[] {
  if (!session) return [];
  const { target, bridge, ports } = session;
  const { containerId: container } = bridge.remote.workspace;
  return [
    {
      workspace: target.key,
      name: target.name,
      container,
      clients: audience.users.size,
      turns: bridge.turns.report(),
      ports: ports.listening(),
    },
  ];
}
