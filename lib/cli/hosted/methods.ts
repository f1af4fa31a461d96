import type { AutomationMethods } from '../../service/automation-protocol.ts';
import type { SessionHost } from '../../session/run-bridges.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import type { CommandLine } from '../command.ts';
import type { HostedWork } from './work.ts';

const WORK: Record<string, () => Promise<{ start: HostedWork }>> = {
  serve: () => import('./gateway.ts'),
  monitor: () => import('./monitor.ts'),
  'trigger run': () => import('./trigger.ts'),
};

export type HostedMethods = Omit<AutomationMethods, 'lookForWork' | 'lendVariables'>;

/** Runs one command's work until `cleanup` runs. A command that does without the service calls these itself. */
export function hostedMethods(
  host: SessionHost,
  cleanup: Cleanup,
  isServiceEnding = (): boolean => false,
): HostedMethods {
  let isAskedToEnd = false;
  const wasKilled = (): boolean => !isAskedToEnd && !isServiceEnding();
  let ended: Promise<number> | undefined;
  return {
    async startCommand(name, line, state) {
      const load = WORK[name];
      if (!load) throw new Error(`The service cannot run "${name}".`);
      const started = await (
        await load()
      ).start({ ...(line as CommandLine), cleanup, host, wasKilled }, state as never);
      ended = started.ended;
      // The command may go before it has asked how its work ended.
      ended.catch(() => undefined);
      return started.state;
    },
    awaitCommand: () => ended ?? Promise.reject(new Error('No command has started.')),
    endCommand() {
      isAskedToEnd = true;
      return cleanup.run();
    },
  };
}
