import { Socket } from 'node:net';
import { PORT_METHODS } from '../access/port-holders.ts';
import { gateMethods } from '../gate/hosting.ts';
import { clientMethods } from '../service/client-methods.ts';
import { conversationMethods } from '../service/conversation-methods.ts';
import { notifyOfTurns } from '../service/desktop.ts';
import { editorMethods } from '../service/editor-methods.ts';
import { GitDuty } from '../service/git/duty.ts';
import { logUser } from '../service/log.ts';
import { Resident, type ResidentOptions } from '../service/resident.ts';
import { strayDuty } from '../service/stray-duty.ts';
import { keepDiskUseRecent } from '../service/workspaces/measuring.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { withUser } from '../system/dialog.ts';
import { resumeCommand } from './client/client.ts';
import { localCommandsOf } from './remory/in-tui.ts';
import { addAutomation } from './service/automation.ts';
import { withScope } from './signals.ts';

const IDLE_MS = 10 * 60_000;
const STARTER_DESCRIPTOR = 3;

/** The whole life of a service that a command has started. */
export function serveOnDemand(name: string): Promise<number> {
  return withUser(logUser(), () =>
    Resident.alone(() =>
      withScope(async ({ cleanup }) => {
        const socket = new Socket({ fd: STARTER_DESCRIPTOR });
        await (
          await startResident(cleanup, { name, socket })
        ).done;
      }),
    ),
  );
}

export async function startResident(cleanup: Cleanup, starter?: ResidentOptions['starter']): Promise<Resident> {
  const git = new GitDuty();
  const resident: Resident = new Resident({
    idleMs: IDLE_MS,
    starter,
    methodsFor: (context) => ({
      ...clientMethods(context, localCommandsOf),
      ...editorMethods(context),
      ...conversationMethods(context.sessions),
      ...PORT_METHODS,
      ...gateMethods(context.cleanup),
      ...git.methods,
      ...automationMethods(context.cleanup),
    }),
  });
  resident.sessions.on('opened', keepDiskUseRecent);
  notifyOfTurns(resident.sessions, resumeCommand);
  await resident.start(cleanup);
  git.start(cleanup);
  resident.duties.add(git).add(strayDuty(resident.sessions, cleanup));
  const automationMethods = addAutomation(resident, cleanup);
  return resident;
}
