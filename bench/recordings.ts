import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import { SAMPLE_RATE, wavHeader } from '../gpu-worker/wav.ts';
import { Failure } from '../lib/system/errors.ts';
import type { Host } from '../tests/support/host.ts';
import { speechClips, wordErrorRate } from '../tests/support/whisper.ts';

export interface Recording {
  file: string;
  text: string;
  seconds: number;
}

export const CONDITIONS = ['clean', 'noisy', 'telephone'] as const;
export type Condition = (typeof CONDITIONS)[number];

/** What ffmpeg does to clean speech: it adds pink noise, or keeps a telephone's band and codec. */
const DEGRADATIONS: Record<Condition, string> = {
  clean: '-f wav',
  noisy: '-filter_complex anoisesrc=r=16000:c=pink:a=0.1:seed=1[noise];[0][noise]amix=duration=first -f wav',
  telephone: '-af highpass=300,lowpass=3400 -ar 8000 -c:a pcm_mulaw -f wav',
};
const PROMPTS = '/usr/share/asterisk/sounds/en_US_f_Allison';
const PROMPT_TEXTS = '/usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz';
const G722_BYTES_PER_SECOND = 8000;
const SHORT_PROMPTS = 11;
const LONG_SECONDS = 600;
const PAUSE_SECONDS = 0.5;
const DIGITS = 'zero one two three four five six seven eight nine'.split(' ');

/** Sixteen clips of 3 to 10 s, and ten minutes of telephone prompts, none twice. */
export function makeRecordings(host: Host, condition: Condition): { short: Recording[]; long: Recording } {
  const all = prompts();
  const join = (name: string, parts: Recording[]): Recording => {
    const pause = Buffer.alloc(PAUSE_SECONDS * SAMPLE_RATE * 2);
    const samples = Buffer.concat(parts.flatMap(({ file }) => [pause, decode(file)]).slice(1));
    const file = host.write({ [`${name}.wav`]: Buffer.concat([wavHeader(samples.length), samples]) });
    return { file, text: parts.map(({ text }) => text).join(' '), seconds: samples.length / 2 / SAMPLE_RATE };
  };
  const short = all.filter(({ seconds }) => seconds >= 3 && seconds <= 10).slice(0, SHORT_PROMPTS);
  const long: Recording[] = [];
  for (let seconds = 0; seconds < LONG_SECONDS && all.length > 0; seconds += long.at(-1)!.seconds + PAUSE_SECONDS) {
    long.push(all.shift()!);
  }
  const degrade = (clean: Recording): Recording => {
    const file = path.join(host.root, `${condition}-${path.basename(clean.file)}`);
    execFileSync('ffmpeg', ['-v', 'error', '-y', '-i', clean.file, ...DEGRADATIONS[condition].split(' '), file]);
    return { ...clean, file };
  };
  return {
    short: [...speechClips(), ...short.map((prompt, index) => join(`short-${index}`, [prompt]))].map(degrade),
    long: degrade(join('long', long)),
  };
}

/** In percent. "Press 1" and "press one" are the same. */
export function errorsIn(heard: string[], recordings: Recording[]): number {
  const spelled = (texts: string[]): string => texts.join(' ').replaceAll(/\d/g, (digit) => ` ${DIGITS[+digit]} `);
  return 100 * wordErrorRate(spelled(recordings.map(({ text }) => text)), spelled(heard));
}

/** Whole sentences whose text has no remark, symbol or long number, in a fixed order that mixes the subjects. */
function prompts(): Recording[] {
  if (![PROMPT_TEXTS, `${PROMPTS}/activated.g722`].every(existsSync)) {
    throw new Failure('unsupported', 'It needs recorded speech.', {
      fix: "Install Debian's asterisk-core-sounds-en and asterisk-core-sounds-en-g722.",
    });
  }
  const lines = gunzipSync(readFileSync(PROMPT_TEXTS)).toString();
  const rank = ({ file }: Recording): string => createHash('sha256').update(file).digest('hex');
  return [...lines.matchAll(/^([\w/-]+): ([\w ,.?!'"-]+)$/gm)]
    .map(([, name, text = '']) => ({ file: `${PROMPTS}/${name}.g722`, text }))
    .filter(({ file, text }) => existsSync(file) && !/\d\d/.test(text))
    .map((prompt) => ({ ...prompt, seconds: statSync(prompt.file).size / G722_BYTES_PER_SECOND }))
    .filter(({ seconds }) => seconds >= 2)
    .sort((a, b) => rank(a).localeCompare(rank(b)));
}

function decode(file: string): Buffer {
  return execFileSync('ffmpeg', ['-v', 'error', '-i', file, '-f', 's16le', '-'], { maxBuffer: Infinity });
}
