import type { UnattendedNews } from '../bridge/front/turns.ts';
import type { Run } from '../runs/run.ts';
import type { SessionPool } from '../session/pool/pool.ts';
import type { Settings } from '../settings/table.ts';
import { type DesktopNotice, notifyDesktop } from '../system/desktop.ts';
import { oneLine } from '../system/printable.ts';
import { lastLineOf, type TaskState, type TaskStatus } from '../tasks/task.ts';

const LONGEST_TITLE = 100;
const WINDOW_MS = 60_000;
const MOST_IN_WINDOW = 5;
const OVERFLOW = { title: 'More conversations have news', body: 'codex-devpod sessions' };

/** A turn is interrupted only because someone asked for that, so it is no news. */
const HEADLINES: Partial<Record<UnattendedNews['state'], string>> = {
  'needs-you': 'Codex needs you',
  idle: 'Codex has finished',
  failed: 'Codex has failed',
};

const TASK_NEWS: Partial<Record<TaskState, string>> = {
  'needs-you': 'needs you',
  ready: 'is ready',
  failed: 'has failed',
};

const limit = rateLimit();
const limitOfTasks = rateLimit({ title: 'More tasks have news', body: 'codex-devpod task list' });

/** Gives the command line that resumes a conversation. Only `lib/cli` knows how to write one. */
type ResumeCommand = (typed: Settings | undefined, id: string) => string;

/** Tells the desktop of each turn that ends, or needs the user, while no command has its conversation open. */
export function notifyOfTurns(sessions: SessionPool, resumeCommand: ResumeCommand): void {
  sessions.on('opened', (pooled, { target, bridge }) => {
    if (pooled.spec.settings.notify === false || pooled.kind.isBackground) return;
    const tell = ({ id, title, state }: UnattendedNews): void => {
      const headline = HEADLINES[state];
      if (!headline) return;
      const body = `${oneLine(title).slice(0, LONGEST_TITLE)}\n${resumeCommand(pooled.spec.typed, id)}`.trim();
      const notice = limit({ title: `${headline} in ${target.name}`, body }, performance.now());
      // The desktop is that of the terminal which began the session.
      if (notice) void pooled.run(() => notifyDesktop(notice));
    };
    bridge.turns.on('unattended', tell);
    // Codex reports no end for a turn whose session breaks, so it is told as failed here.
    void bridge.broken.then((failure) => {
      if (pooled.closing.reason !== failure || pooled.audience.users.size > 0) return;
      for (const { conversation, title } of bridge.turns.report()) tell({ id: conversation, title, state: 'failed' });
    });
  });
}

export interface RunNews {
  run: Run;
  /** The task whose turn it is. */
  task: TaskStatus | undefined;
}

/** Tells the desktop of a task that needs the user or has come to rest, or of another run that has ended. */
export async function notifyOfRun({ run, task }: RunNews): Promise<void> {
  const wanted = task ? noticeOfTask(task) : noticeOfRun(run);
  const notice = wanted && (task ? limitOfTasks : limit)(wanted, performance.now());
  if (notice) await notifyDesktop(notice);
}

function noticeOfTask(task: TaskStatus): DesktopNotice | undefined {
  const news = TASK_NEWS[task.state];
  const body = `${oneLine(lastLineOf(task)).slice(0, LONGEST_TITLE)}\ncodex-devpod task show ${task.name}`.trim();
  return news ? { title: `The task ${task.name} ${news}`, body } : undefined;
}

/** A monitor's successes are too many to be news, and a run that starts a task leaves the news to that. */
function noticeOfRun({ id, cause, state, title, launch }: Run): DesktopNotice | undefined {
  const hasFailed = state === 'failed' || state === 'timed-out';
  if (!hasFailed && !(state === 'succeeded' && cause === 'trigger' && !launch.tasks)) return undefined;
  const body = `${oneLine(title).slice(0, LONGEST_TITLE)}\ncodex-devpod runs show ${id}`;
  return { title: `${HEADLINES[hasFailed ? 'failed' : 'idle']} in ${launch.name}`, body };
}

/** Gives a function that says what to show for a notice: itself, one notice that stands for the rest, or nothing. */
export function rateLimit(overflow = OVERFLOW): (notice: DesktopNotice, now: number) => DesktopNotice | undefined {
  let shownAt: number[] = [];
  let overflowedAt = -Infinity;
  return (notice, now) => {
    shownAt = shownAt.filter((at) => now - at < WINDOW_MS);
    if (shownAt.length < MOST_IN_WINDOW) {
      shownAt.push(now);
      return notice;
    }
    if (now - overflowedAt < WINDOW_MS) return undefined;
    overflowedAt = now;
    return overflow;
  };
}
