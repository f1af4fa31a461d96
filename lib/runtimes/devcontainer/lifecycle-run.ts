import { setTimeout as sleep } from 'node:timers/promises';
import { type Link, type Script, startScript } from '../../link/link.ts';
import { partSplitter } from '../../system/lines.ts';
import { keepTail } from '../../system/processes.ts';
import { type Stage, STAGES } from './config.ts';
import { TAG } from './lifecycle-script.ts';

const LONGEST_LINE = 64 * 1024;
const LINES_SHOWN = 12;
const LEAVE_LIMIT_MS = 5000;

export interface CommandFailure {
  stage: Stage | undefined;
  status: string;
  lastLines: string[];
  /** The log's path in the container. */
  logFile: string;
}

interface LifecycleListener {
  /** A line of a command's output. `isOurs` is false if an earlier attach started the commands. */
  onLine(line: string, stage: Stage | undefined, isOurs: boolean): void;
  /** An earlier run failed after everyone had stopped following it. */
  onEarlierFailure(failure: CommandFailure): void;
  onEnd(failure: CommandFailure | undefined): void;
}

/** The life cycle commands in a container, as far as the host has heard. */
export interface LifecycleRun {
  stage: Stage | undefined;
  stageBeganAt: number;
  heardAt: number;
  logFile: string;
  /** Settles when the commands end. It rejects if the connection ends first. */
  ended: Promise<void>;
  /** Stops following. The commands go on. */
  leave(): Promise<void>;
}

/** Starts the commands that are due, or joins a run that has not ended. `clean` makes a line fit to keep and show. */
export async function followLifecycle(
  link: Link,
  script: Script,
  clean: (line: string) => string,
  listener: LifecycleListener,
): Promise<LifecycleRun> {
  const follower = await startScript(link, script);
  const errors = keepTail(follower.stderr);
  let end = (): void => undefined;
  let hasLeft = (): void => undefined;
  const run: LifecycleRun = {
    stage: undefined,
    stageBeganAt: Date.now(),
    heardAt: Date.now(),
    logFile: '',
    ended: new Promise((resolve, reject) => {
      end = resolve;
      follower.exited.then(() => reject(new Error(errors() || 'The container has stopped.')), reject);
    }),
    async leave() {
      follower.stdin.end();
      const left = new Promise<void>((resolve) => (hasLeft = resolve));
      const late = sleep(LEAVE_LIMIT_MS, undefined, { ref: false });
      await Promise.race([left, follower.exited.catch(() => undefined), late]);
      follower.stop();
      await link.close();
    },
  };
  run.ended.catch(() => undefined);

  let lastLines: string[] = [];
  let isOurs = true;
  // Until `started` or `joined`, the output is the end of an earlier run's log.
  let isCurrent = false;
  const failure = (status: string, logFile: string): CommandFailure => ({
    stage: run.stage,
    status,
    lastLines,
    logFile,
  });
  const onEvent = (event: string, value: string, rest: string): void => {
    if (event === 'begin') {
      const stage = STAGES.find((name) => name === value);
      // A run that was joined repeats the end of its log.
      if (stage && (!run.stage || STAGES.indexOf(stage) > STAGES.indexOf(run.stage)))
        Object.assign(run, { stage, stageBeganAt: Date.now() });
    } else if (event === 'left') {
      hasLeft();
    } else if (event === 'failed-earlier') {
      listener.onEarlierFailure(failure(value, rest));
    } else if (event === 'started' || event === 'joined') {
      [isCurrent, isOurs, lastLines] = [true, event === 'started', []];
      Object.assign(run, { stage: undefined, logFile: `${value} ${rest}`.trim() });
    } else if (event === 'ended' && isCurrent) {
      if (value !== '0') follower.stdin.write('told\n');
      listener.onEnd(value === '0' ? undefined : failure(value, run.logFile));
      end();
    }
  };
  const onLine = (bytes: Buffer): void => {
    run.heardAt = Date.now();
    for (const line of bytes.toString().split('\r').map(clean)) {
      const [first, event = '', value = '', ...rest] = line.split(' ');
      if (first === TAG) onEvent(event, value, rest.join(' '));
      else if (line.trim()) {
        lastLines = [...lastLines.slice(1 - LINES_SHOWN), line];
        if (isCurrent) listener.onLine(line, run.stage, isOurs);
      }
    }
  };
  follower.stdout.on('data', partSplitter(LONGEST_LINE, onLine));
  return run;
}
