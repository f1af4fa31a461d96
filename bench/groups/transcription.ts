import { Failure } from '../../lib/system/errors.ts';
import { findOnPath } from '../../lib/system/processes.ts';
import type { Group } from '../group.ts';
import { type Contender, interleave, notDone } from '../measure.ts';
import { errorsIn, makeRecordings, type Recording } from '../recordings.ts';
import type { Row, Target } from '../table.ts';
import { ourApi, ourCommand, peer, prepareModels, type Transcriber } from '../transcribers.ts';

const API = 'API, 16-bit';
const COMMAND = '`transcribe`, 16-bit';
const API_8 = 'API, 8-bit';
const OPENAI = 'openai-whisper';
const FASTER = 'faster-whisper';
const FASTER_8 = 'faster-whisper, 8-bit';
const BATCHED = 'faster-whisper, batched';
const BATCHED_8 = 'faster-whisper, batched, 8-bit';

const TWICE_AS_FAST = { atMost: 0.5 };
const FASTER_THAN = { atMost: 1 };
/** In percent. Past this, it did not transcribe. */
const MOST_ERRORS = 50;

type Pair = [ours: string, theirs: string, target?: Target];
type Transcribers = Record<string, Transcriber | undefined>;

export const transcription: Group = {
  needsDocker: false,
  async measure(host) {
    const missing = ['whisper-server', 'ffmpeg'].find((program) => !findOnPath(program));
    if (missing) throw new Failure('unsupported', `It needs ${missing} on PATH.`, { fix: 'See docs/performance.md.' });
    const [openai, faster, faster8] = [peer(host, 'openai-whisper'), peer(host, 'float32'), peer(host, 'int8')];
    if (!openai && !faster) {
      throw new Failure('unsupported', 'It needs openai-whisper or faster-whisper.', {
        fix: 'See docs/performance.md.',
      });
    }
    const { short, long } = makeRecordings(host);
    const { whole, quantised, voice } = await prepareModels(host);
    const all: Transcribers = {
      [API]: await ourApi(host, whole, voice),
      [COMMAND]: await ourCommand(host, whole),
      [API_8]: quantised ? await ourApi(host, quantised, voice) : undefined,
      [OPENAI]: openai,
      [FASTER]: faster,
      [FASTER_8]: faster8,
      [BATCHED]: faster && ((job) => faster({ ...job, batched: true })),
      [BATCHED_8]: faster8 && ((job) => faster8({ ...job, batched: true })),
    };
    for (const warmUp of Object.values(all)) await warmUp?.({ file: short[0]!.file, language: 'en' });

    return [
      ...(await compare(all, '3 to 10 s', short, 'en', [
        [API, OPENAI, TWICE_AS_FAST],
        [COMMAND, OPENAI, TWICE_AS_FAST],
        [API, FASTER, FASTER_THAN],
        [API_8, FASTER_8, FASTER_THAN],
      ])),
      ...(await compare(all, '3 to 10 s, language detected', short, undefined, [
        [API, OPENAI, TWICE_AS_FAST],
        [API, FASTER, FASTER_THAN],
      ])),
      ...(await compare(all, `${Math.round(long.seconds / 60)} min`, [long], 'en', [
        [API, OPENAI, TWICE_AS_FAST],
        [COMMAND, OPENAI, TWICE_AS_FAST],
        [API, FASTER],
        [API, BATCHED],
        [API_8, BATCHED_8],
      ])),
    ];
  },
};

/** Each side hears each recording once. Its word error rate over them all follows its name. */
async function compare(
  all: Transcribers,
  title: string,
  recordings: Recording[],
  language: string | undefined,
  wanted: Pair[],
): Promise<Row[]> {
  const pairs = wanted.filter(([ours, theirs]) => all[ours] && all[theirs]);
  const heard = new Map(pairs.flatMap(([ours, theirs]) => [ours, theirs]).map((name) => [name, [] as string[]]));
  const contenders = [...heard].map(([name, texts]): [string, Contender] => [
    name,
    async () => {
      const startedAt = performance.now();
      texts.push(await all[name]!({ file: recordings[texts.length]!.file, language }));
      return (performance.now() - startedAt) / 1000;
    },
  ]);
  const seconds = await interleave(Object.fromEntries(contenders), { runs: recordings.length, warmUps: 0, restMs: 20 });
  const labelled = (name: string): string => {
    const errors = errorsIn(heard.get(name)!, recordings);
    if (errors > MOST_ERRORS) throw notDone(`${name} got ${errors.toFixed(0)}% of the words wrong.`);
    return `${name} (${errors.toFixed(1)}%)`;
  };
  return pairs.map(([ours, theirs, target]) => ({
    path: `${title}: ${labelled(ours)}`,
    baseline: labelled(theirs),
    unit: 's',
    ours: seconds[ours]!,
    theirs: seconds[theirs]!,
    target,
  }));
}
