import { setTimeout as sleep } from 'node:timers/promises';
import { servicePath } from '../../control/addresses.ts';
import type { Channel } from '../../control/channel.ts';
import type { AllMethods } from '../../service/automation-protocol.ts';
import { stoppedFailure } from '../../service/session-methods.ts';
import { stopMark } from '../../service/stop.ts';
import type { SessionHost } from '../../session/run-bridges.ts';
import { Cleanup } from '../../system/cleanup.ts';
import { withDeadline } from '../../system/deadline.ts';
import { warn } from '../../system/dialog.ts';
import { Failure, hasCode } from '../../system/errors.ts';
import { serviceIfWanted } from '../client/service.ts';
import type { Invocation } from '../command.ts';
import type { HostedMethods } from './methods.ts';

/** Work that kills each new service at once must not do so for ever. */
const RESTARTS = { most: 5, withinMs: 60_000, pauseMs: 200 };
const END_LIMIT_MS = 30_000;

interface Hosting<State> {
  name: 'serve' | 'monitor' | 'trigger run';
  state: State;
  /** If the service dies, the work goes on in a new one. Otherwise the command fails. */
  carriesOn: boolean;
}

/** Has the service do a command's work, while this process relays its output, questions and exit status. */
export async function runHosted<State>(invocation: Invocation, hosting: Hosting<State>): Promise<number> {
  const { options, typed, operands, rest, cleanup } = invocation;
  const mark = stopMark();
  let { state } = hosting;
  let methods: HostedMethods | undefined;
  let isEnding = false;
  let losses: number[] = [];
  cleanup.add(async () => {
    isEnding = true;
    const late = (): Error => new Error('The service does not answer. End it with `codex-devpod service stop`.');
    await withDeadline(methods?.endCommand().catch(() => undefined) ?? Promise.resolve(), END_LIMIT_MS, late);
  });
  for (;;) {
    const service = (await serviceIfWanted(options)) as Channel<AllMethods> | undefined;
    methods = service?.peer ?? (await import('./methods.ts')).hostedMethods(await ownHost(cleanup), new Cleanup());
    try {
      state = (await methods.startCommand(hosting.name, { options, typed, operands, rest }, state)) as State;
      return await methods.awaitCommand();
    } catch (error) {
      if (isEnding || !hasCode(error, 'service-ended')) throw error;
      if (stopMark() !== mark) throw stoppedFailure('The service was stopped.');
      losses = [...losses.filter((at) => performance.now() - at < RESTARTS.withinMs), performance.now()];
      if (!hosting.carriesOn || losses.length > RESTARTS.most) throw serviceLost(error);
      warn('The service has ended unexpectedly. Going on in a new one.');
      await sleep(RESTARTS.pauseMs);
    }
  }
}

/** The sessions of a command that does its work itself. None outlives its last client. */
export async function ownHost(cleanup: Cleanup): Promise<SessionHost> {
  await (await import('../../service/command-ports.ts')).servePorts(cleanup);
  const { SessionPool } = await import('../../session/pool/pool.ts');
  return { sessions: new SessionPool(0), isRetired: false };
}

function serviceLost(cause: unknown): Failure {
  return new Failure('service-ended', 'The service ended while this command was using it.', {
    fix: `See how far the work got with \`codex-devpod runs\`. The service's log is ${servicePath('log')}.`,
    cause,
  });
}
