import { z } from 'zod';
import { keepOpenWhile } from '../../../lib/system/keep-open.ts';
import { findOnPath } from '../../../lib/system/processes.ts';
import { refusal } from '../../frame/file-refusals.ts';
import { type PackHost, type PackSetup, type Tool, tool } from '../../frame/tool.ts';
import type { FileAccess } from '../../frame/workspace-files.ts';
import { channelsOf, PLANS, tuningOf } from './channels.ts';
import { Receiver } from './receiver.ts';
import { MISSING } from './rtl-fm.ts';
import { settingOf, usualPlan, VHF_SETTINGS } from './settings.ts';

const channel = z.union([z.int().min(1).max(2088), z.string().max(20)]);
const plan = z.enum(PLANS).optional().describe("Decides what a bare number means. Default: the user's setting.");

export const setup: PackSetup = {
  needs: Object.values(VHF_SETTINGS),
  check: () => (findOnPath('rtl_fm') ? [] : [MISSING]),
};

export function makeTools(host: PackHost): Tool[] {
  const receiver = new Receiver();
  host.cleanup.add(() => receiver.close());
  keepOpenWhile(host.cleanup, () => receiver.isRecording);
  return [
    tool({
      name: 'vhf_get_status',
      description: "Gives the VHF receiver's channel, whether it is recording, its latest recordings, and any error.",
      effect: 'reads',
      run: () => ({ status: receiver.status }),
    }),
    tool({
      name: 'vhf_list_channels',
      description: 'Lists the marine VHF channels and the frequencies that they are received on.',
      input: z.strictObject({ plan }),
      effect: 'reads',
      run: ({ plan = usualPlan() }) => ({ plan, channels: channelsOf(plan) }),
    }),
    tool({
      name: 'vhf_set_channel',
      description: 'Tunes to a marine channel, and ends a scan. Nothing is received until recording is on.',
      input: z.strictObject({ channel: channel.describe('Such as 16, `22A`, `1022` or `WX1`.'), plan }),
      effect: 'changes',
      run: ({ channel, plan = usualPlan() }) => receiver.tune([tuningOf(channel, plan)]),
    }),
    tool({
      name: 'vhf_set_frequency',
      description: 'Tunes to a narrow FM frequency, and ends a scan. Nothing is received until recording is on.',
      input: z.strictObject({
        frequency_hz: z.int().min(24_000_000).max(1_766_000_000).describe('Such as 156800000.'),
      }),
      effect: 'changes',
      run: (tuning) => receiver.tune([tuning]),
    }),
    tool({
      name: 'vhf_scan',
      description:
        'Listens to channels in turn while recording is on, and stays on one while it is busy. Traffic on the others is missed meanwhile.',
      input: z.strictObject({ channels: z.array(channel).min(2).max(64), plan }),
      effect: 'changes',
      run: ({ channels, plan = usualPlan() }) => receiver.tune(channels.map((one) => tuningOf(one, plan))),
    }),
    tool({
      name: 'vhf_set_recording',
      description:
        'Starts or stops receiving. Until it is stopped or the session ends, each transmission becomes a WAV file in the workspace, named by time and channel.',
      input: z.strictObject({
        recording: z.boolean(),
        folder: z.string().min(1).max(4096).default('recordings'),
        max_seconds: z.int().min(1).max(600).default(120).describe('A longer transmission goes on in a new file.'),
        squelch: z.int().min(1).max(9999).optional().describe('Raise it if noise is recorded. Usually 150.'),
      }),
      effect: 'changes',
      async run({ recording, folder: given, max_seconds, squelch }, { files, conversationId, sandbox }) {
        if (!recording) return receiver.record(undefined);
        const folder = files.pathOf(given);
        if (files.access.sandbox === 'read-only') throw refusal('read-only', folder);
        const there = await files.stat(folder);
        if (there && there.type !== 'directory') throw refusal('not-folder', folder);
        // Asked anew for each recording, since the link may have been replaced by then.
        const access = (): FileAccess => host.fileAccessOf({ conversationId, sandbox });
        squelch ??= Number(settingOf('squelch'));
        return receiver.record({ access, folder, squelch, limitSeconds: max_seconds });
      },
    }),
  ];
}
