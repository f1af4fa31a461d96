import type { Readable } from 'node:stream';

/** The person whom work is done for. This is the only way to tell them something or to ask them. */
export interface User {
  /** Progress, and other news that needs no attention. */
  note(message: string): void;
  /** News that the user needs during the session, such as where a port leads. */
  announce(message: string): void;
  warn(message: string): void;
  /** Names slow work at once, and shows its latest detail until it ends. */
  withProgress<Result>(title: string, work: (progress: Progress) => Promise<Result>): Promise<Result>;
  /** Whether a person sees messages as they come. False if they go to a log. */
  isWatching(): boolean;

  /** `--yes`: the user has accepted the questions in advance. */
  assumesYes: boolean;
  /** Whether anyone can answer. Check it before each question below. */
  canAsk(): boolean;
  /** The default answer is no. */
  confirm(question: string): Promise<boolean>;
  /** The default answer is the first choice. */
  choose<Value extends string>(question: string, choices: Choice<Value>[]): Promise<Value>;
  /** Aborting `signal` withdraws the question, and the answer then rejects. */
  askText(question: string, options?: { isSecret?: boolean; signal?: AbortSignal }): Promise<string>;
  /** Set if the user's terminal is another process's. That process then starts the program, with an empty stdin. */
  startProgram?(program: Program): RunningProgram;
}

export interface Program {
  command: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export interface RunningProgram {
  stdout: Readable;
  stderr: Readable;
  /** The exit status as a shell would give it: 128 + N after signal N. Rejects if the program could not start. */
  exited: Promise<number>;
  /** Ends a host process. In a workspace this only closes the streams, which ends a command that reads its stdin. */
  stop(): void;
}

export interface Choice<Value extends string> {
  value: Value;
  label: string;
  hint?: string;
}

export interface Progress {
  /** Replaces the detail beside the title, such as `41%` or a build's latest line. */
  update(detail: string): void;
}

const ignore = (): void => undefined;
const refuse = (question: string): Promise<never> => Promise.reject(new Error(`Nobody can answer: ${question}`));

/** A user who is told nothing, accepts nothing and cannot be asked. */
export const NOBODY: User = {
  note: ignore,
  announce: ignore,
  warn: ignore,
  withProgress: (_title, work) => work({ update: ignore }),
  isWatching: () => false,
  assumesYes: false,
  canAsk: () => false,
  confirm: refuse,
  choose: refuse,
  askText: refuse,
};
