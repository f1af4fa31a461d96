import { listLive, type LiveConversation } from '../../conversations/live.ts';
import type { Stack } from '../../runtimes/stack.ts';
import { listStacks } from '../../runtimes/stacks.ts';
import { withDeadline } from '../../system/deadline.ts';
import { Failure } from '../../system/errors.ts';
import { recallIfWhole } from '../../workspace/memory.ts';
import type { SessionReport } from '../protocol.ts';
import { allSessions } from './sessions.ts';

/** A workspace that has a container, a session or both. */
export interface WorkspaceOverview {
  key: string;
  name: string;
  stack: Stack | undefined;
  /** Includes the sessions that reach its containers under another name, such as `docker:NAME`. */
  sessions: SessionReport[];
  conversations: LiveConversation[];
}

/** Puts together what the engines, the services and the claims know. A part that fails or is late is a problem. */
export async function overview(limitMs = 30_000): Promise<{ workspaces: WorkspaceOverview[]; problems: Failure[] }> {
  const late = (): Failure =>
    new Failure('service-silent', `The service did not answer within ${limitMs / 1000} s.`, {
      fix: 'Try again, or end it with `codex-devpod service stop`.',
    });
  const asking = withDeadline(allSessions(), limitMs, late).catch((error: unknown) => {
    if (error instanceof Failure) return error;
    throw error;
  });
  const [{ stacks, problems }, answer] = await Promise.all([listStacks(limitMs), asking]);
  if (answer instanceof Failure) problems.push(answer);

  // Where a key has several stacks, its sessions are in the one that runs.
  const workspaces = stacks
    .sort((a, b) => Number(b.state === 'running') - Number(a.state === 'running'))
    .map((stack): WorkspaceOverview => ({ key: stack.key, name: stack.name, stack, sessions: [], conversations: [] }));
  const withKey = (key: string, name: () => string): WorkspaceOverview => {
    const known = workspaces.find((one) => one.key === key);
    const workspace = known ?? { key, name: name(), stack: undefined, sessions: [], conversations: [] };
    if (!known) workspaces.push(workspace);
    return workspace;
  };
  for (const session of answer instanceof Failure ? [] : answer) {
    const holder = workspaces.find(({ stack }) => stack?.containers.some(({ id }) => id === session.container));
    (holder ?? withKey(session.workspace, () => session.name)).sessions.push(session);
  }
  for (const conversation of listLive()) {
    const key = conversation.workspace;
    const holder = workspaces.find(({ sessions }) => sessions.some(({ workspace }) => workspace === key));
    (holder ?? withKey(key, () => recallIfWhole(key).name ?? key)).conversations.push(conversation);
  }
  return { workspaces, problems };
}

/** Whether `ps` lists it, and `--all` covers it. */
export function concernsUs({ stack, sessions, conversations }: WorkspaceOverview): boolean {
  return Boolean(stack?.isOurs) || sessions.length + conversations.length > 0;
}

/** The turns that no listed conversation stands for, such as those of runs. */
export function otherTurns({ sessions, conversations }: WorkspaceOverview): SessionReport['turns'] {
  return sessions
    .flatMap(({ turns }) => turns)
    .filter((turn) => !conversations.some(({ id }) => id === turn.conversation));
}
