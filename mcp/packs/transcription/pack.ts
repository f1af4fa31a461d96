import { z } from 'zod';
import { FORMATS } from '../../../gpu-worker/api.ts';
import { silently } from '../../../lib/system/dialog.ts';
import { Failure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { reachTranscriber } from '../../../lib/transcription/reach.ts';
import { refusal } from '../../frame/file-refusals.ts';
import { namedTextPage, pageOffset } from '../../frame/results.ts';
import { type PackHost, type Tool, tool, type ToolCall } from '../../frame/tool.ts';
import { JobLedger } from './ledger.ts';
import { Recordings } from './recordings.ts';

const folder = z.string().max(4096);
const jobId = z.string().max(100).describe('From transcribe_wav.');
const format = z.enum(FORMATS).describe('`json` has timed segments; `report` adds a waveform.');
const otherFolder = folder.optional().describe('Where to save it, if not in the folder that was named first.');
const waitSeconds = z.int().min(0).max(3600).describe('How long to wait for the text. The job goes on after that.');
const order = z.strictObject({
  output_dir: folder.default('transcriptions').describe('The folder for transcripts.'),
  format: format.default('text'),
  language: z.string().max(20).optional().describe('A code such as `en`. Without it, the language is detected.'),
  wait_seconds: waitSeconds.default(120),
});

export function makeTools(host: PackHost): Tool[] {
  const ledger = (): JobLedger => new JobLedger(host.workspace.key);
  async function connect({ files, signal }: ToolCall, model?: string): Promise<Recordings> {
    const client = await silently(() => reachTranscriber(host.settings, { signal }));
    const loaded = model && (await client.health()).model_name;
    if (loaded !== model) {
      const fix = 'Leave `model` out: the user chooses it.';
      throw new Failure('other-model', `The transcriber runs ${loaded}, not ${model}.`, { fix });
    }
    return new Recordings(client, ledger(), files);
  }
  return [
    tool({
      name: 'transcribe_wav',
      description:
        'Turns a recording in the workspace into text, and saves that in `output_dir`. Takes WAV, MP3, M4A, Opus, FLAC and more. Silence gives an empty text. If it takes longer than `wait_seconds`, gives a `job_id` to check.',
      input: z.strictObject({
        filename: z.string().max(4096).describe('The recording.'),
        ...order.shape,
        model: z.string().min(1).max(100).optional().describe('Refuse the job unless this model is the one loaded.'),
      }),
      effect: 'changes',
      isUntrusted: true,
      async run({ filename, output_dir: outputFolder, format, language, wait_seconds: wait, model }, call) {
        const [recording] = await Promise.all([call.files.requireFile(filename), call.files.stat(outputFolder)]);
        const recordings = await connect(call, model);
        const job = await recordings.submit(recording, { outputFolder, format, language });
        return paged(await recordings.follow(job, wait, true));
      },
    }),
    tool({
      name: 'check_transcription_status',
      description: "Gives a job's progress, or its text once it has completed.",
      input: z.strictObject({
        job_id: jobId,
        output_dir: otherFolder,
        download_if_ready: z.boolean().default(true).describe('Whether to save the text in the workspace.'),
        wait_seconds: waitSeconds.default(30),
      }),
      effect: 'changes',
      isUntrusted: true,
      async run({ job_id: id, output_dir: output, download_if_ready: saves, wait_seconds: wait }, call) {
        const job = ledger().get(id);
        const recordings = await connect(call);
        return paged(await recordings.follow({ ...job, outputFolder: output ?? job.outputFolder }, wait, saves));
      },
    }),
    tool({
      name: 'download_transcript',
      description: "Saves a completed job's transcript in the workspace, in any format, and gives a page of it.",
      input: z.strictObject({ job_id: jobId, output_dir: otherFolder, format: format.optional(), offset: pageOffset }),
      effect: 'changes',
      isUntrusted: true,
      async run({ job_id: id, output_dir: output, format, offset }, call) {
        const job = ledger().get(id);
        const wanted = { ...job, outputFolder: output ?? job.outputFolder, format: format ?? job.format };
        return paged(await (await connect(call)).follow(wanted, 0, true), offset);
      },
    }),
    tool({
      name: 'transcribe_pending_recordings',
      description:
        "Transcribes a folder's recordings that have no transcript yet, oldest first. One that has failed is left out until it changes. Call it again while `remaining` is above 0.",
      input: z.strictObject({
        recordings_dir: folder.default('recordings').describe('Its subfolders are not searched.'),
        ...order.shape,
        max_files: z.int().min(1).max(30).default(10).describe('How many to take.'),
      }),
      effect: 'changes',
      isUntrusted: true,
      async run({ recordings_dir: source, output_dir: outputFolder, wait_seconds: waitSeconds, ...input }, call) {
        if (call.files.access.sandbox === 'read-only') throw refusal('read-only', call.files.pathOf(outputFolder));
        const pending = await ledger().pending(call.files, source, outputFolder);
        if (pending.length === 0) return { remaining: 0, recordings: [] };
        const [batch, wanted] = [pending.slice(0, input.max_files), { ...input, outputFolder, waitSeconds }];
        const recordings = await (await connect(call)).transcribeAll(batch, wanted);
        const ended = recordings.filter(({ status }) => status === 'completed' || status === 'failed');
        return { remaining: pending.length - ended.length, recordings };
      },
    }),
  ];
}

function paged({ transcript, ...rest }: Fields & { transcript?: string }, offset = 0): Fields {
  return transcript === undefined ? rest : { ...rest, ...namedTextPage('transcript', transcript, offset) };
}
