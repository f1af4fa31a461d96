import { availableParallelism } from 'node:os';
import { createInterface } from 'node:readline';
import { messageOf } from '../../lib/system/errors.ts';
import type { EngineSettings, JobOptions } from '../recognition.ts';
import { Transcriber } from './transcriber.ts';

/** With this first argument, the worker's bundle runs as the engine. Each message is a line of JSON. */
export const ENGINE_ARGUMENT = '--as-engine';

/** `audio` is samples in Base64. With no options, its speech is only found. */
export type Order = { audio: string; options?: JobOptions } | 'cancel';
/** The first result says that the model has loaded. A cancelled order gets one too. */
export type Report = { progress: number } | { result: unknown } | { error: string };

export function serveEngine(settings: EngineSettings): void {
  process.title = 'whisper-onnx';
  const report = (message: Report): void => console.log(JSON.stringify(message));
  const loading = Transcriber.load(settings, availableParallelism());
  let cancellation = new AbortController();
  const answer = (work: Promise<unknown>, { signal } = cancellation): unknown =>
    work.then(
      (result) => report({ result }),
      (error: unknown) => report(signal.aborted ? { result: null } : { error: messageOf(error) }),
    );

  answer(loading.then(() => null));
  createInterface(process.stdin).on('line', (line) => {
    const order = JSON.parse(line) as Order;
    if (order === 'cancel') return cancellation.abort();
    const { signal } = (cancellation = new AbortController());
    const [samples, { options }] = [new Int16Array(new Uint8Array(Buffer.from(order.audio, 'base64')).buffer), order];
    const onProgress = (progress: number): void => report({ progress });
    answer(
      loading.then<unknown>((transcriber) =>
        options ? transcriber.recognize({ samples, options, signal, onProgress }) : transcriber.findSpeech(samples),
      ),
    );
  });
}
