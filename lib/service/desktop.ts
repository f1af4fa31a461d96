import type { UnattendedNews } from '../bridge/front/turns.ts';
import type { Run } from '../runs/run.ts';
import type { SessionPool } from '../session/pool/pool.ts';
import type { Settings } from '../settings/table.ts';
import { type DesktopNotice, notifyDesktop } from '../system/desktop.ts';
import { oneLine } from '../system/printable.ts';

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

const limit = rateLimit();

/** Gives a command line, so `lib/cli` supplies it. */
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
    // A turn whose session breaks has no end of its own.
    void bridge.broken.then((failure) => {
      if (pooled.closing.reason !== failure || pooled.audience.users.size > 0) return;
      for (const { conversation, title } of bridge.turns.report()) tell({ id: conversation, title, state: 'failed' });
    });
  });
}

/** Tells the desktop of a trigger's or saved monitor's run that has ended. A monitor's successes are too many to be news. */
export async function notifyOfRun({ id, cause, state, title, launch }: Run): Promise<void> {
  const hasFailed = state === 'failed' || state === 'timed-out';
  if (!hasFailed && !(state === 'succeeded' && cause === 'trigger')) return;
  const body = `${oneLine(title).slice(0, LONGEST_TITLE)}\ncodex-devpod runs show ${id}`;
  const headline = HEADLINES[hasFailed ? 'failed' : 'idle'];
  const notice = limit({ title: `${headline} in ${launch.name}`, body }, performance.now());
  if (notice) await notifyDesktop(notice);
}

/** Gives a function that says what to show for a notice: itself, one notice that stands for the rest, or nothing. */
export function rateLimit(): (notice: DesktopNotice, now: number) => DesktopNotice | undefined {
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
    return OVERFLOW;
  };
}
