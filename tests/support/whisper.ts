import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { withLock } from '../../lib/store/lock.ts';
import { actFor, caller } from '../../lib/system/caller.ts';
import { writeAtomically } from '../../lib/system/files.ts';
import { provideOnnxRuntime } from '../../lib/transcription/onnx-runtime.ts';
import { convertSilero, convertToGgml } from './ggml.ts';

const CACHE = path.join(tmpdir(), `codex-devpod-whisper-${process.getuid?.()}`);
const REAL_VARIABLES = { ...process.env };
const LIBRIVOX = '/usr/share/pocketsphinx/test/data/librivox';

/** The path of a ggml model, converted on first use from OpenAI's `tiny`, `base` or `small`. */
export function whisperModel(name = 'tiny'): Promise<string> {
  return cached(`ggml-${name}.bin`, () => convertToGgml(`openai/whisper-${name}`));
}

/** The path of the Silero voice detector, converted on first use from its makers' Python package. */
export function sileroModel(): Promise<string> {
  return cached('ggml-silero-6.3.bin', async () => {
    const folder = path.join(CACHE, 'silero');
    const install = ['install', '--quiet', '--no-deps', '--only-binary=:all:', '--target', folder, 'silero-vad==6.3'];
    execFileSync('pip', install, { stdio: 'pipe', timeout: 100_000 });
    return convertSilero(readFileSync(path.join(folder, 'silero_vad/data/silero_vad_16k.safetensors')));
  });
}

/** ONNX Runtime's folder, which the product fetches from the real registry on first use. */
export function onnxRuntime(): Promise<string> {
  const provide = () => provideOnnxRuntime(`${process.platform}/${process.arch}`, false) as Promise<string>;
  const fetcher = { ...caller(), env: { ...REAL_VARIABLES, XDG_CACHE_HOME: CACHE } };
  return withLock(path.join(CACHE, 'onnx'), () => actFor(fetcher, provide), { isQuiet: true });
}

/** Puts ONNX Runtime in a test's home, as an earlier start would have. */
export async function lendOnnxRuntime({ home }: { home: string }) {
  const folder = await onnxRuntime();
  const link = path.join(home, '.cache', path.relative(CACHE, folder));
  mkdirSync(path.dirname(link), { recursive: true });
  symlinkSync(folder, link);
}

async function cached(name: string, make: () => Promise<Buffer>): Promise<string> {
  const file = path.join(CACHE, name);
  const makeOnce = async () => existsSync(file) || writeAtomically(file, await make());
  if (!existsSync(file)) await withLock(file, makeOnce, { isQuiet: true });
  return file;
}

/** Five readings from Debian's pocketsphinx-testdata, 3 to 7 s of 16 kHz WAV each, the shortest first. */
export function speechClips(): { file: string; text: string; seconds: number }[] {
  const references = readFileSync(path.join(LIBRIVOX, 'transcription'), 'utf8');
  return [...references.matchAll(/<s> (.*) <\/s> \((.*)\)/g)]
    .map(([, text = '', name]) => ({ file: path.join(LIBRIVOX, `${name}.wav`), text }))
    .map((clip) => ({ ...clip, seconds: (readFileSync(clip.file).length - 44) / 32_000 }))
    .sort((a, b) => a.seconds - b.seconds);
}

export function samplesOfClip({ file }: { file: string }): Int16Array {
  return new Int16Array(new Uint8Array(readFileSync(file).subarray(44)).buffer);
}

/** Words changed, added or dropped, as a share of the reference's. Letter case and punctuation do not count. */
export function wordErrorRate(reference: string, heard: string): number {
  const [expected, actual] = [wordsOf(reference), wordsOf(heard)];
  let row = Array.from({ length: actual.length + 1 }, (_, index) => index);
  for (const word of expected) {
    const next = [row[0]! + 1];
    actual.forEach((other, at) =>
      next.push(Math.min(row[at]! + Number(word !== other), row[at + 1]! + 1, next[at]! + 1)),
    );
    row = next;
  }
  return row.at(-1)! / expected.length;
}

function wordsOf(text: string): string[] {
  const words = text.toLowerCase().match(/[\p{L}\p{N}']+/gu) ?? [];
  return words.map((word) => (word === 'mr' ? 'mister' : word));
}
