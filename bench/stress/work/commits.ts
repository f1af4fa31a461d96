import { poll } from '../../../lib/system/poll.ts';
import { gitIn, type WorkRig } from './rig.ts';

const LONGEST_LOCK_MS = 20_000;

/** The user commits in the checkout while the agents do. The exchange may hold one of git's locks for a moment. */
export async function commitOnHost(rig: WorkRig): Promise<void> {
  const { checkout, ledger } = rig;
  const from = Date.now();
  const subject = `host-${from}`;
  let complaint = '';
  const git = async (...args: string[]): Promise<boolean> => {
    const { status, stdout, stderr } = await gitIn(rig, checkout, ...args);
    complaint = stdout + stderr;
    return status === 0;
  };
  checkout.write({ [subject]: '' });
  const commit = async (): Promise<boolean> => (await git('add', subject)) && git('commit', '-m', subject, subject);
  if (await poll(commit, { limitMs: LONGEST_LOCK_MS, everyMs: 500 })) ledger.hostCommits.push(subject);
  else ledger.setbacks.push({ what: `git commit: ${complaint}`, from, to: Date.now(), excuses: [] });
}
