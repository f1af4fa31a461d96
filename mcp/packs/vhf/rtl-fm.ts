import { SAMPLE_RATE } from '../../../gpu-worker/wav.ts';
import { Failure } from '../../../lib/system/errors.ts';
import { findOnPath, keepTail } from '../../../lib/system/processes.ts';
import { startTethered } from '../../../lib/system/tether.ts';
import { settingOf } from './settings.ts';

export const MISSING = {
  problem: "rtl_fm is not on the host's PATH.",
  fix: 'Install it: `apt install rtl-sdr`, or `brew install librtlsdr`.',
};
/**
 * While the squelch is closed, rtl_fm writes zeros for this many buffers, then nothing. Endless zeros let us measure
 * pauses by counting samples, and flush the end of each transmission out of rtl_fm's buffer.
 */
const SQUELCH_DELAY = 2_000_000_000;
const STALL_MS = 15_000;
const FIXES: [RegExp, string][] = [
  [/No (supported|matching) devices/, 'Plug the receiver in, and check VHF_DEVICE.'],
  [/usb_claim_interface|Kernel driver is active/, 'Close the program that uses the receiver, or unload its TV driver.'],
  [/usb_open error/, "Give your user access to the receiver, with rtl-sdr's udev rules."],
];

/** Yields signed 16-bit samples until `signal` aborts. Once the loop ends, rtl_fm has exited and freed the device. */
export async function* listen(frequencyHz: number, squelch: number, signal: AbortSignal): AsyncGenerator<Buffer> {
  const program = findOnPath('rtl_fm');
  if (!program) throw new Failure('not-set-up', MISSING.problem, MISSING);
  const options = {
    d: settingOf('device'),
    g: settingOf('gain'),
    p: settingOf('ppm'),
    M: 'fm',
    f: frequencyHz,
    s: SAMPLE_RATE,
    E: 'deemp',
    l: squelch,
    t: SQUELCH_DELAY,
  };
  const args = Object.entries(options).flatMap(([flag, value]) => [`-${flag}`, String(value)]);
  const running = startTethered(program, [...args, '-'], {});
  const stderr = keepTail(running.stderr);
  const stderrEnded = new Promise((resolve) => running.stderr.once('close', resolve));
  const stop = (): void => running.stop();
  // rtl_fm stays alive, and silent, when its receiver is unplugged.
  const watchdog = setTimeout(stop, STALL_MS);
  signal.addEventListener('abort', stop);
  try {
    for await (const chunk of running.stdout as AsyncIterable<Buffer>) {
      watchdog.refresh();
      yield chunk;
    }
  } finally {
    clearTimeout(watchdog);
    signal.removeEventListener('abort', stop);
    stop();
    await Promise.all([running.exited, stderrEnded]);
  }
  if (signal.aborted) return;
  const fix = FIXES.find(([pattern]) => pattern.test(stderr()))?.[1] ?? 'Check the receiver and its cable.';
  throw new Failure('no-receiver', `rtl_fm gives no samples. ${stderr().split('\n').slice(-4).join(' ')}`, { fix });
}
