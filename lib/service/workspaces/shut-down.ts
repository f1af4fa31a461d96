import { allAddresses, releaseIdleSessions } from '../../control/connect.ts';
import { liveText } from '../../conversations/live.ts';
import { isStopped } from '../../engines/engine.ts';
import { findCheckout } from '../../git/checkout.ts';
import { exchangeGit } from '../../runtimes/last-exchange.ts';
import { mayBeUp, type Stack, type Teardown } from '../../runtimes/stack.ts';
import { note, warn, withProgress } from '../../system/dialog.ts';
import { messageOf } from '../../system/errors.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { type Concern, isFound } from '../../worktree/concerns.ts';
import { otherTurns, type WorkspaceOverview } from './overview.ts';
import { endSessions } from './sessions.ts';

export type Action = 'stop' | 'remove';

/** What `stop` or `down` is going to do to one workspace. */
export interface ShutDown {
  /** What it would end or lose, which the user must agree to. */
  concerns: Concern[];
  run(): Promise<void>;
}

/** Closes the workspace's warm sessions, which nobody misses, and looks at the rest. */
export async function planShutDown(workspace: WorkspaceOverview, action: Action): Promise<ShutDown> {
  const { name, stack, sessions } = workspace;
  await Promise.all(
    sessions.map(({ workspace: key, container }) => releaseIdleSessions({ workspace: key, container })),
  );
  const removal = action === 'remove' ? stack?.remove : undefined;
  const teardown = removal ?? (stack && mayBeUp(stack) ? stack.stop : undefined);
  const users = usersOf(workspace, teardown !== undefined);
  if (teardown && stack && users.length === 0 && (await hasOtherUsers(stack))) users.push('a shell or an editor');
  const concerns = [
    { what: `In use in ${name}`, items: users, remedy: 'Leave Codex there first, and let its turns end.' },
    {
      what: `Lost with the container of ${name}`,
      items: (await teardown?.losses()) ?? [],
      remedy: 'Save what you need.',
    },
  ].filter(isFound);

  async function run(): Promise<void> {
    const command = `codex-devpod ${action === 'stop' ? 'stop' : 'down'}`;
    await endSessions(sessions, `The session in ${name} was ended by \`${command}\`.`);
    if (stack && teardown) await tearDown(stack, teardown, removal !== undefined);
    else if (sessions.length > 0)
      note(`Ended the sessions in ${name}.${stack ? '' : ' All else there is left as it is.'}`);
    else if (stack?.stop) note(`${name} is stopped already.`);
    const leftAlone = stack?.leftAlone(action);
    if (leftAlone) note(leftAlone);
    for (const conversation of workspace.conversations.filter(({ holderPid }) => !isService(holderPid)))
      warn(`${liveText(conversation)}, runs without the service. Close it there.`);
  }
  return { concerns, run };
}

/** A command that runs without the service is disturbed only if its container stops. */
function usersOf(workspace: WorkspaceOverview, stopsContainer: boolean): string[] {
  const conversations = workspace.conversations.filter(({ holderPid }) => stopsContainer || isService(holderPid));
  const users = [
    ...conversations.map(liveText),
    ...otherTurns(workspace).map(({ title }) => (title ? `a turn of "${title}"` : 'the turn of a run')),
  ];
  const hasClients = workspace.sessions.some(({ clients }) => clients > 0);
  return users.length === 0 && hasClients ? ['a command that has no conversation yet'] : users;
}

function isService(pid: number): boolean {
  return allAddresses().some((address) => address.pid === pid);
}

async function hasOtherUsers({ engine, containers: [main] }: Stack): Promise<boolean> {
  return engine !== undefined && main !== undefined && !isStopped(main) && engine.isInUse(main.id);
}

async function tearDown(
  { name, folder, engine, containers }: Stack,
  teardown: Teardown,
  removes: boolean,
): Promise<void> {
  const top = folder && ifPossible(() => findCheckout(folder)?.top);
  const found = engine ? containers.map((container) => ({ engine, container })) : [];
  // The git directory is on the host and outlasts the container, so a failed exchange loses nothing.
  const failed = (error: unknown): string[] => [`work that could not be exchanged (${messageOf(error)})`];
  const unexchanged = top ? await exchangeGit(top, found).catch(failed) : [];
  await withProgress(`${removes ? 'Removing' : 'Stopping'} ${name}`, () => teardown.run());
  const kept = engine ? 'project, named volumes and conversations' : 'conversations';
  note(removes ? `Removed ${name}. Its ${kept} are kept.` : `Stopped ${name}.`);
  if (unexchanged.length > 0)
    warn(`The git directory of ${name} has ${unexchanged.join(', ')}. That is kept, and the next start there has it.`);
}
