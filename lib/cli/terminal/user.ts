import { styleText } from 'node:util';
import { type Caller, newJobEnd } from '../../system/caller.ts';
import { oneLine, printable } from '../../system/printable.ts';
import type { Progress, User } from '../../system/user.ts';
import { TERMINAL_QUESTIONS } from './questions.ts';

type Color = 'blue' | 'yellow' | 'red';

/** Gives true if it takes the message over, which is then not printed. */
type Diversion = (message: string, isWarning: boolean) => boolean;

const MOST_KEPT = 20;
const REDRAW_MS = 100;
const LOG_EVERY_MS = 5000;

let diversion: Diversion | undefined;

/** The last warnings that were printed, for a program that is about to cover them. */
export const latestWarnings: string[] = [];

/** The user at this process's terminal. Messages go to stderr, since stdout is for results. */
export const TERMINAL_USER: User = {
  note: (message) => say('blue', message),
  announce(message) {
    if (!diversion?.(message, false)) say('blue', message);
  },
  warn(message) {
    if (diversion?.(message, true)) return;
    say('yellow', message);
    if (latestWarnings.push(message) > MOST_KEPT) latestWarnings.shift();
  },
  withProgress,
  isWatching: () => process.stderr.isTTY,
  assumesYes: false,
  ...TERMINAL_QUESTIONS,
};

/** Offers each announcement and warning to `to` first, until it is called with undefined. */
export function divertNotices(to: Diversion | undefined): void {
  diversion = to;
}

export function printError(message: string): void {
  say('red', message);
}

/** A note that waits until we exit, so that nothing, not even an error, is printed below it. */
export function sayLast(message: string): void {
  process.once('exit', () => say('blue', message));
}

/** A terminal gets one live line of detail; a log gets one every few seconds. */
async function withProgress<Result>(title: string, work: (progress: Progress) => Promise<Result>): Promise<Result> {
  const { stderr } = process;
  const startedAt = Date.now();
  let detail = '';
  say('blue', title);
  const draw = (): void => {
    const line = `  ${Math.round((Date.now() - startedAt) / 1000)}s ${oneLine(detail)}`;
    stderr.write(stderr.isTTY ? `\r\x1b[K${line.slice(0, (stderr.columns || 80) - 1)}` : `${line}\n`);
  };
  const timer = setInterval(draw, stderr.isTTY ? REDRAW_MS : LOG_EVERY_MS);
  try {
    return await work({ update: (latest) => (detail = latest) });
  } finally {
    clearInterval(timer);
    if (stderr.isTTY) stderr.write('\r\x1b[K');
  }
}

function say(color: Color, message: string): void {
  const { stderr } = process;
  const prefix =
    stderr.isTTY && !process.env.NO_COLOR ? styleText(color, 'codex-devpod:', { stream: stderr }) : 'codex-devpod:';
  stderr.write(`${stderr.isTTY ? '\r\x1b[K' : ''}${prefix} ${printable(message)}\n`);
}

const processEnd = newJobEnd();
process.once('exit', () => processEnd.abort());

/** Whoever started this process. */
export function terminalCaller(assumesYes = false): Caller {
  const user = { ...TERMINAL_USER, assumesYes };
  return { env: process.env, cwd: () => process.cwd(), stdio: process, user, job: { ended: processEnd.signal } };
}
