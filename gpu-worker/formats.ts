import { printable } from '../lib/system/printable.ts';
import type { Format, Segment, Transcript } from './api.ts';
import type { JobResult, StoredJob } from './store.ts';

export const WAVEFORM_CELLS = 60;

const LEVELS = ' .:=*%$##';
const RULE = '-'.repeat(60);
const TYPES: Partial<Record<Format, string>> = {
  json: 'application/json',
  srt: 'application/x-subrip',
  vtt: 'text/vtt',
};

export function contentType(format: Format): string {
  return `${TYPES[format] ?? 'text/plain'}; charset=utf-8`;
}

export function render(format: Format, job: StoredJob, result: JobResult): string {
  const transcript = transcriptOf(result);
  switch (format) {
    case 'text':
      return transcript.text && `${transcript.text}\n`;
    case 'json':
      return `${JSON.stringify(transcript)}\n`;
    case 'srt':
      return transcript.segments.map(srtCue).join('');
    case 'vtt':
      return `WEBVTT\n\n${transcript.segments.map(vttCue).join('')}`;
    case 'report':
      return report(job, result);
  }
}

export function transcriptOf({ segments, language, seconds, model }: JobResult): Transcript {
  const tidied = segments.map(({ start, end, text }) => ({ start, end, text: oneLine(text) }));
  return { text: spokenText(segments), language, duration: seconds, model, segments: tidied };
}

export function spokenText(segments: Segment[]): string {
  return oneLine(segments.map(({ text }) => text).join(''));
}

function oneLine(text: string): string {
  return printable(text.replaceAll(/\s/g, ' ')).replaceAll(/ +/g, ' ').trim();
}

/** SRT has no escapes, and an arrow would read as the next cue's times. */
function srtCue(segment: Segment, index: number): string {
  return `${index + 1}\n${timing(segment, ',')}\n${segment.text.replaceAll(/-+>/g, '->')}\n\n`;
}

function vttCue(segment: Segment): string {
  const escaped = segment.text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return `${timing(segment, '.')}\n${escaped}\n\n`;
}

function timing({ start, end }: Segment, decimalMark: string): string {
  const clock = (seconds: number): string => new Date(Math.round(seconds * 1000)).toISOString().slice(11, 23);
  return `${clock(start)} --> ${clock(end)}`.replaceAll('.', decimalMark);
}

function report(job: StoredJob, { model, beamWidth, seconds, language, segments, waveform }: JobResult): string {
  const time = (ms = 0): string => `${new Date(ms).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
  const loudest = Math.max(...waveform, 1);
  const slice = seconds / WAVEFORM_CELLS;
  const hasSpeech = (cell: number): boolean =>
    segments.some(({ start, end }) => start < (cell + 1) * slice && end > cell * slice);
  const axis = `0s${' '.repeat(54)}${seconds.toFixed(1)}s`;
  return `========== TRANSMISSION STATUS REPORT ==========
STATUS: TRANSCRIPTION COMPLETE
FILE: ${oneLine(job.fileName)}
MODEL: ${model}
BEAM WIDTH: ${beamWidth}
STARTED: ${time(job.startedAt)}
${RULE}
FINISHED: ${time(job.endedAt)}
DURATION (AUDIO): ${seconds.toFixed(2)}s
LANGUAGE: ${language ?? 'none'}
${RULE}
WAVEFORM (RMS AMPLITUDE):
[${waveform.map((energy) => LEVELS[Math.floor(8 * Math.sqrt(energy / loudest))]).join('')}]
${axis}

SPEECH ACTIVITY:
[${waveform.map((_, cell) => (hasSpeech(cell) ? '#' : ' ')).join('')}]
${axis}
${RULE}
TELEGRAPH COPY FOLLOWS
${`0001 [0000.00s - ${seconds.toFixed(2)}s] ${spokenText(segments)}`.trimEnd()}
END OF TRANSMISSION STOP
`;
}
