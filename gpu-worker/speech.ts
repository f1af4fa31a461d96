import { SAMPLE_RATE } from './wav.ts';

/** `speechTimes` finds only the liveliest parts of a phrase, so this much around them counts as speech too. */
export const BUILT_IN_MARGIN_SECONDS = 1.5;

const BANDS_HERTZ = [300, 500, 750, 1100, 1600, 2300, 3200];
const BLOCK_SAMPLES = 1024;
/** Chance moves the spectrum of noise by about half of this. */
const CHANGE_DECIBELS = 2.6;
/** A burst of static changes the spectrum twice at most, as it starts and ends. A short word does so this often. */
const CHANGES = 3;
const WITHIN_BLOCKS = 5;
const PAUSE_SAMPLES = SAMPLE_RATE / 2;

/**
 * The moments, in seconds, at which there may be speech. Speech keeps changing the shape of its spectrum; silence,
 * static, hum and tones, however loud, do not. Music counts as speech.
 */
export function speechTimes(samples: Int16Array): number[] {
  const bands = BANDS_HERTZ.map((hertz) => bandLevels(samples, hertz));
  const changes: number[] = [];
  for (let block = 1; (block + 1) * BLOCK_SAMPLES <= samples.length; block++) {
    const steps = bands.map((levels) => levels[block]! - levels[block - 1]!);
    const common = mean(steps);
    if (mean(steps.map((step) => (step - common) ** 2)) > CHANGE_DECIBELS ** 2) changes.push(block);
  }
  return changes
    .filter((block, index) => (changes[index + CHANGES - 1] ?? Infinity) - block < WITHIN_BLOCKS)
    .map((block) => (block * BLOCK_SAMPLES) / SAMPLE_RATE);
}

/** The middle of the quietest half second in the last `seconds`, as an index: where a cut splits no word. */
export function lastPause(samples: Int16Array | Float32Array, seconds: number): number {
  let [quietest, least] = [samples.length, Infinity];
  for (
    let end = samples.length;
    end - PAUSE_SAMPLES > samples.length - seconds * SAMPLE_RATE;
    end -= PAUSE_SAMPLES / 5
  ) {
    const energy = energyOf(samples.subarray(end - PAUSE_SAMPLES, end));
    if (energy < least) [quietest, least] = [end - PAUSE_SAMPLES / 2, energy];
  }
  return quietest;
}

export function energyOf(samples: Int16Array | Float32Array): number {
  let energy = 0;
  for (let at = 0; at < samples.length; at++) energy += samples[at]! ** 2;
  return energy;
}

/** Each block's level in decibels, behind two band-pass filters in series. */
function bandLevels(samples: Int16Array, hertz: number): Float32Array {
  const angle = (2 * Math.PI * hertz) / SAMPLE_RATE;
  // Wide enough for the level of noise to hold steady in a block.
  const alpha = Math.sin(angle) * Math.max(0.2, 200 / hertz);
  const [gain, a1, a2] = [alpha / (1 + alpha), (-2 * Math.cos(angle)) / (1 + alpha), (1 - alpha) / (1 + alpha)];
  const levels = new Float32Array(Math.floor(samples.length / BLOCK_SAMPLES));
  let [x1, x2, y1, y2, z1, z2] = [0, 0, 0, 0, 0, 0];
  for (let block = 0; block < levels.length; block++) {
    let energy = 0;
    for (let at = block * BLOCK_SAMPLES; at < (block + 1) * BLOCK_SAMPLES; at++) {
      // The dither keeps digital silence from decaying into denormal numbers, which are slow.
      const x = samples[at]! + (at & 2) * 1e-6;
      const y = gain * (x - x2) - a1 * y1 - a2 * y2;
      const z = gain * (y - y2) - a1 * z1 - a2 * z2;
      x2 = x1;
      x1 = x;
      y2 = y1;
      y1 = y;
      z2 = z1;
      z1 = z;
      energy += z * z;
    }
    levels[block] = 10 * Math.log10(energy / BLOCK_SAMPLES + 1);
  }
  return levels;
}

function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value) / values.length;
}
