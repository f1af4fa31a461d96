import { renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { type Fields, fieldsOf } from '../../lib/system/fields.ts';
import { gatewayAt } from '../../tests/support/gateway.ts';
import type { Daemon } from './daemon.ts';
import type { Dice } from './dice.ts';
import type { Ledger, Request } from './ledger.ts';
import type { Rig } from './rig.ts';

const TRIGGERS = [
  { seconds: 10, options: [] },
  { seconds: 15, options: ['--retries', '1'] },
  { seconds: 20, options: ['--conversation', 'shared'] },
];
const KINDS = ['plain', 'plain', 'plain', 'streamed', 'streamed', 'follow-up', 'follow-up', 'abandoned'] as const;
/** Beyond the gateway's own limit. */
const PATIENCE_MS = 150_000;

export async function addTriggers(rig: Rig, { schedules }: Ledger): Promise<void> {
  for (const { seconds, options } of TRIGGERS) {
    const title = `every-${seconds}`;
    const when = ['--cron', `*/${seconds} * * * * *`, '--timeout', '2m'];
    await rig.cli('trigger', 'add', ...rig.inRough, ...when, ...options, '--title', title, `${title} at {{now_iso}}`);
    const from = Date.now();
    const { id } = JSON.parse(await rig.cli('trigger', 'show', title, '--json')) as { id: string };
    schedules.push({ id, everyMs: seconds * 1000, from, to: Infinity });
  }
}

export async function disableTriggers(rig: Rig, { schedules }: Ledger): Promise<void> {
  for (const schedule of schedules) {
    schedule.to = Date.now();
    await rig.cli('trigger', 'disable', schedule.id);
  }
}

/** Moved into place whole, so that it is one event however slow the machine is. */
export function dropFile({ data }: Rig, { files }: Ledger, folder: string): void {
  const name = `file-${files.length}`;
  writeFileSync(path.join(data, 'draft'), name);
  renameSync(path.join(data, 'draft'), path.join(data, folder, `${name}.txt`));
  files.push(name);
}

/** Gives a function that sends the gateway one request, of a random kind, and notes what came of it. */
export function clientOf(rig: Rig, { requests }: Ledger, gateway: Daemon): (dice: Dice) => Promise<void> {
  let conversation: unknown;
  return async (dice) => {
    const [kind, leaveAfterMs] = [dice.pick(KINDS), Math.round(dice.below(1000))];
    if (gateway.url === undefined) return;
    const prompt = `Request ${requests.length}, ${kind}, to the ${gateway.name}`;
    const request: Request = { prompt, mayBeCut: kind === 'abandoned' || gateway === rig.daemons.serve };
    requests.push(request);
    const { complete, send } = gatewayAt(gateway.url, rig.token);
    const signal = AbortSignal.timeout(kind === 'abandoned' ? leaveAfterMs : PATIENCE_MS);
    // Connections kept for the next request would look like the gateway's own growth.
    const init = { signal, headers: { connection: 'close' } };
    try {
      if (kind === 'streamed') {
        const body = JSON.stringify({ messages: [{ role: 'user', content: prompt }], stream: true });
        const response = await send('/v1/chat/completions', { method: 'POST', body, ...init });
        request.reply = { runId: Number(response.headers.get('x-codex-run-id')), answer: undefined };
        request.reply.answer = streamedAnswer(await response.text());
      } else {
        const { body } = await complete({ prompt, conversation_id: kind === 'follow-up' ? conversation : null }, init);
        const { run_id: runId, content, conversation_id: conversationId } = fieldsOf(body);
        request.reply = { runId: runId as number | undefined, answer: content as string | undefined };
        if (content !== undefined) conversation = conversationId;
      }
    } catch {
      // The audit knows whether it was owed more of a reply than it has.
    }
  };
}

function streamedAnswer(stream: string): string | undefined {
  if (!stream.endsWith('data: [DONE]\n\n')) return undefined;
  const chunks = (stream.match(/(?<=^data: )\{.*/gm) ?? []).map((line) => JSON.parse(line) as { choices: Fields[] });
  return chunks.map(({ choices }) => fieldsOf(choices[0]?.delta).content as string | undefined).join('');
}
