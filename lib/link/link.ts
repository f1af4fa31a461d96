import { finish, type Outcome, type Process } from '../system/processes.ts';
import { assignments } from '../system/quote.ts';
import { toRaw } from '../system/raw-path.ts';
import { takeLoader } from './spare-loader.ts';

/** The way into a workspace. Nothing above a Link knows the runtime. */
export interface Link {
  /** Starts `LOADER` in the workspace, as the workspace's user, with byte-clean streams. Callers use `startScript`. */
  startLoader(): Promise<Process>;
  /** Runs a command on a terminal that is joined to the caller's. Its arguments show in process lists. */
  startOnTerminal(command: readonly string[]): Promise<TerminalProcess>;
  close(): Promise<void>;
  /** The link stays within this machine, so no change of network can close it. */
  isLocal?: boolean;
}

/** As with `ssh`: the status of a command whose connection ended, or whose server did not say how it ended. */
export const LINK_LOST = 255;

export type TerminalProcess = Pick<Process, 'exited' | 'stop'>;

/**
 * The command line of every script: it reads one line from stdin and runs it as a script.
 * So no value shows in a process list, and no login shell (fish, csh) has to parse anything of the user's.
 */
export const LOADER = ['sh', '-c', 'IFS= read -r script && eval "$(printf %b "$script")"'] as const;

export interface Script {
  /** POSIX sh. */
  text: string;
  /** Set before the text runs, and not exported. */
  variables?: Record<string, string>;
}

/** Starts a script in the workspace. What is written to its stdin from here on is the script's to read. */
export async function startScript(link: Link, { text, variables = {} }: Script): Promise<Process> {
  const line = escapedLine(toRaw(assignments(variables) + text));
  const running = await takeLoader(link);
  running.stdin.write(line);
  return running;
}

/** Runs a script in the workspace to its end, with no input. */
export async function runScript(link: Link, script: Script, timeoutMs = 30_000): Promise<Outcome> {
  const running = await startScript(link, script);
  running.stdin.end();
  return finish(running, 'A command in the workspace', timeoutMs);
}

/** The same link, which also runs `step` when it closes. */
export function withCloseStep(link: Link, step: (() => unknown) | undefined): Link {
  return { ...link, close: () => link.close().finally(step) };
}

/** For set-up work on a link that the caller has yet to hand on: if `work` fails, the link is closed. */
export async function closingOnFailure<Result>(link: Link, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    await link.close();
    throw error;
  }
}

/** A line for `printf %b`, from a character for each byte. Shells mishandle some bytes, so most travel as octal. */
export function escapedLine(bytes: string): string {
  const octal = (byte: string): string => `\\0${byte.charCodeAt(0).toString(8).padStart(3, '0')}`;
  return `${bytes.replaceAll(/[^ -[\]-~]/g, octal)}\n`;
}
