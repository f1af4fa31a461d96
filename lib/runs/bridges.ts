import type { Bridge } from '../bridge/bridge.ts';
import type { TurnClient } from '../bridge/turn-client.ts';
import type { Launch } from './run.ts';

export interface WarmBridge {
  bridge: Bridge;
  client: TurnClient;
  /** The variable from which the model's provider takes its key, if it does. */
  keyVariable: string | undefined;
  /** False if its configuration has changed since it opened, so that the next use gets another. */
  isCurrent: Promise<boolean>;
  /** Aborts with the reason, as soon as its session begins to close. */
  closing: AbortSignal;
}

export type BridgeWork<Result> = (warm: WarmBridge) => Promise<Result>;

/** Where a worker gets the bridge of each launch. */
export interface Bridges {
  /** Lends a bridge whose workspace is reachable. Throws if there is none to be had. */
  use<Result>(launch: Launch, work: BridgeWork<Result>): Promise<Result>;
  /** Like `use`, but a check neither keeps a bridge open nor reopens one that was idle or stopped. */
  check(launch: Launch, work: BridgeWork<unknown>): Promise<void>;
  /** Keeps even a bridge that has secrets open between runs, until the function that this gives is called. */
  hold(launch: Launch): () => void;
  close(): Promise<void>;
}
