import { type Container, type Engine, isStopped } from '../engines/engine.ts';

/** A workspace's container with its Compose services, as `ps`, `stop` and `down` see it. */
export interface Stack {
  key: string;
  name: string;
  /** The name of the runtime that opens it. */
  runtime: string;
  /** The project's folder on the host. */
  folder: string | undefined;
  /** Where it is, if that is on another machine. */
  address?: string;
  /** codex-devpod made it, for this user. */
  isOurs: boolean;
  /** The engine's word for the container that Codex works in, `removed`, or `unknown` if it is on another machine. */
  state: string;
  engine: Engine | undefined;
  /** The container that Codex works in comes first, unless it is `removed`. */
  containers: Container[];
  /** Missing if the stack is not ours to stop, or to remove. */
  stop?: Teardown;
  remove?: Teardown;
  /** Says what `stop` or `down` leaves alone because another tool made it, and how the user can end that. */
  leftAlone(action: 'stop' | 'remove'): string | undefined;
  /** The bytes that the stack has written outside the project and its volumes. This can take seconds. */
  measure(): Promise<number>;
}

export interface Teardown {
  /** What `run` would destroy, a line for each kind. */
  losses(): Promise<string[]>;
  run(): Promise<void>;
}

/** Whether `stop` has anything to do. */
export function mayBeUp({ state, containers }: Stack): boolean {
  return ['unknown', 'running', 'pending'].includes(state) || !containers.every(isStopped);
}

export async function writtenBytesOf(engine: Engine, containers: Container[]): Promise<number> {
  let total = 0;
  for (const { id } of containers) total += await engine.writtenBytes(id);
  return total;
}
