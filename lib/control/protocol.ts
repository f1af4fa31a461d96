import type { Choice, Program } from '../system/user.ts';

// A command may talk to a service of another version, which is finishing its turns. So these only ever gain parts.

/** A connection's first call: the secret, and who is calling. */
export interface Greeting {
  token: string;
  pid: number;
  env: NodeJS.ProcessEnv;
  /** Undefined if the folder has been deleted. */
  cwd: string | undefined;
  stdout: { isTTY: boolean; columns: number };
  user: { isWatching: boolean; canAsk: boolean; assumesYes: boolean };
}

/** Which sessions are meant. With no field, all are. */
export interface SessionFilter {
  /** A workspace's key. */
  workspace?: string;
  /** A folder of the host. The sessions whose workspace is in it, or mounts it, are meant. */
  folder?: string;
  conversation?: string;
  /** The whole id of a container on this machine's engine. */
  container?: string;
}

/** What any code may ask of a service. `lib/service/protocol.ts` has the rest. */
export interface ControlMethods {
  greet(greeting: Greeting): void;
  /** Closes the sessions that are only being kept warm. */
  releaseIdle(filter: SessionFilter): Promise<void>;
}

/** What the service may ask of a command: its `User`, and its stdout. */
export interface CommandMethods {
  say(kind: 'note' | 'announce' | 'warn', message: string): void;
  print(text: string): void;
  beginProgress(id: number, title: string): void;
  updateProgress(id: number, detail: string): void;
  endProgress(id: number): void;
  confirm(question: string): Promise<boolean>;
  choose(question: string, choices: Choice<string>[]): Promise<string>;
  askText(id: number, question: string, isSecret: boolean): Promise<string>;
  withdrawQuestion(id: number): void;
  /** Gives the program's exit status. */
  runProgram(id: number, program: Program): Promise<number>;
  /** Gives the next piece of its output, or nothing at the end. */
  readProgram(id: number, stream: 'stdout' | 'stderr'): Promise<string | undefined>;
  stopProgram(id: number): void;
}
