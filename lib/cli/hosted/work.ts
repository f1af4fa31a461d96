import type { SessionHost } from '../../session/run-bridges.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import type { CommandLine } from '../command.ts';

/** A command's work runs in the service, so it has the command's caller but not its process. */
export interface HostedInvocation extends CommandLine {
  cleanup: Cleanup;
  host: SessionHost;
  /** During `cleanup`: whether the command has gone without asking for it. */
  wasKilled(): boolean;
}

export interface Started<State> {
  /** Plain data, from which a new service can go on with the work. */
  state: State;
  /** Gives the exit status. */
  ended: Promise<number>;
}

/** Settles once the work is under way. Each command has a state of its own. */
export type HostedWork = (invocation: HostedInvocation, state: never) => Promise<Started<unknown>>;
