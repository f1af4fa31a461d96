import type { ServiceMethods } from './protocol.ts';

/** What commands ask of the service about tasks, triggers, monitors and the gateway. */
export interface AutomationMethods {
  /** Settles once the service has taken on the triggers, saved monitors and runs that are stored now. */
  lookForWork(): Promise<void>;
  /** Has the tasks with these workspace keys run with the command's variables, for as long as this service lives. */
  lendVariables(keys: string[]): void;
  /** Starts the work of `serve`, `monitor` or `trigger run`. Gives the state from which another service could go on. */
  startCommand(name: string, line: unknown, state: unknown): Promise<unknown>;
  /** Gives that command's exit status. */
  awaitCommand(): Promise<number>;
  /** Settles once nothing of the command is left. Closing the connection ends it too. */
  endCommand(): Promise<void>;
}

export type AllMethods = ServiceMethods & AutomationMethods;
