import { setTimeout as sleep } from 'node:timers/promises';
import { Dice } from './dice.ts';

const SAMPLES = 200;
const SHORTEST_SAMPLING_MS = 3000;

export interface Settings {
  minutes: number;
  seed: string;
  killEverySeconds: number;
}

export type Repeat = (activity: string, meanMs: number, act: (dice: Dice) => unknown) => Promise<void>;

/** Gives the function that repeats an activity, with random pauses, until the trial's time is up. */
export function paceOf({ minutes, seed }: Settings): Repeat {
  const endsAt = performance.now() + minutes * 60_000;
  return async (activity, meanMs, act) => {
    const dice = new Dice(seed, activity);
    for (let waitMs = 0; performance.now() + waitMs < endsAt; waitMs = dice.below(2 * meanMs)) {
      await sleep(waitMs);
      await act(dice);
    }
  };
}

export function samplingMsOf({ minutes }: Settings): number {
  return Math.max(SHORTEST_SAMPLING_MS, (minutes * 60_000) / SAMPLES);
}

/** Gives what is still there when the time is up. */
export async function untilNone(limitMs: number, look: () => string[] | Promise<string[]>): Promise<string[]> {
  const endsAt = performance.now() + limitMs;
  for (;;) {
    const found = await look();
    if (found.length === 0 || performance.now() > endsAt) return found;
    await sleep(3000);
  }
}
