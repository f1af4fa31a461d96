import type { Group } from '../group.ts';
import { type Contender, interleave, notDone } from '../measure.ts';
import { CONDITIONS, errorsIn, makeRecordings, type Recording } from '../recordings.ts';
import { median, type Row } from '../table.ts';
import { ours, peer, type Transcriber } from '../transcribers.ts';

const [API, COMMAND, OPENAI] = ['API', '`transcribe`', 'openai-whisper'];
const [FASTER, BATCHED] = ['faster-whisper', 'faster-whisper, batched'];
/** In percent. Past this, it did not transcribe. */
const MOST_ERRORS = 50;

export const transcription: Group = {
  needsDocker: false,
  async measure(host) {
    const [openai, faster] = [peer(host, 'openai-whisper'), peer(host, 'faster-whisper')];
    const { api, command } = await ours(host);
    const batched: Transcriber = (job) => faster({ ...job, batched: true });
    // On long audio, the batched form is always the faster one.
    const forLong = { [API]: api, [COMMAND]: command, [OPENAI]: openai, [BATCHED]: batched };
    const forShort = { ...forLong, [FASTER]: faster };
    const rows: Row[] = [];
    for (const condition of CONDITIONS.filter((name) => process.env.BENCH_SPEECH?.includes(name) ?? true)) {
      const { short, long } = makeRecordings(host, condition);
      for (const warmUp of rows.length > 0 ? [] : Object.values(forShort))
        await warmUp({ file: short[0]!.file, language: 'en' });
      rows.push(...(await compare(forShort, `3 to 10 s, ${condition}`, short)));
      rows.push(...(await compare(forLong, `10 min, ${condition}`, [long])));
    }
    return rows;
  },
};

/** Each side hears each recording once. */
async function compare(sides: Record<string, Transcriber>, title: string, recordings: Recording[]): Promise<Row[]> {
  const heard = Object.fromEntries(Object.keys(sides).map((name) => [name, [] as string[]]));
  const contenders = Object.entries(heard).map(([name, texts]): [string, Contender] => [
    name,
    async () => {
      const startedAt = performance.now();
      texts.push(await sides[name]!({ file: recordings[texts.length]!.file, language: 'en' }));
      return (performance.now() - startedAt) / 1000;
    },
  ]);
  const seconds = await interleave(Object.fromEntries(contenders), { runs: recordings.length, warmUps: 0, restMs: 20 });
  const errorsOf = (name: string): number[] => {
    const errors = errorsIn(heard[name]!, recordings);
    if (errors > MOST_ERRORS) throw notDone(`${name} got ${errors.toFixed(0)}% of the words wrong.`);
    return [errors];
  };
  const fastest = seconds[FASTER] && median(seconds[FASTER]) < median(seconds[BATCHED]!) ? FASTER : BATCHED;
  return Object.entries({ [OPENAI]: 0.33, [fastest]: 0.75 }).flatMap(([baseline, atMost]): Row[] => [
    ...[API, COMMAND].map((way): Row => ({
      path: `${title}: ${way}`,
      baseline,
      unit: 's',
      ours: seconds[way]!,
      theirs: seconds[baseline]!,
      target: { atMost },
    })),
    {
      path: `${title}: word errors`,
      baseline,
      unit: '%',
      ours: errorsOf(API),
      theirs: errorsOf(baseline),
      target: { plus: 1 },
    },
  ]);
}
