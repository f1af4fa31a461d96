import { StringDecoder } from 'node:string_decoder';
import type { Bridge } from '../bridge/bridge.ts';
import { isTimeUp, timeLimited } from '../system/deadline.ts';
import { OUTPUT_CHARACTERS } from './log.ts';
import type { CheckResult } from './task.ts';

const LIMIT_MINUTES = 30;

/** Runs a task's check where the agent's commands run, and with their environment. */
export async function runCheck(
  { remote }: Bridge,
  command: string,
  stopped: AbortSignal,
): Promise<Omit<CheckResult, 'work'>> {
  const signal = timeLimited(LIMIT_MINUTES * 60_000, stopped);
  const decoder = new StringDecoder();
  let output = '';
  const status = await remote.run({
    argv: ['/bin/sh', '-c', command],
    signal,
    onOutput: (chunk) => (output = (output + decoder.write(chunk)).slice(-OUTPUT_CHARACTERS)),
  });
  return {
    status,
    output: (isTimeUp(signal) ? `${output}\nIt was stopped after ${LIMIT_MINUTES} minutes.` : output).toWellFormed(),
  };
}

/** What the agent is told of a check that failed. */
export function promptAfter(command: string, { status, output }: CheckResult): string {
  return `The check \`${command}\` failed with status ${status}. Fix the cause, and not the check. Its output ends:\n\n${output}`;
}
