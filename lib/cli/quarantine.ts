import { note } from '../system/dialog.ts';
import { usageFailure } from '../system/errors.ts';
import { fromRaw, shownRaw } from '../system/raw-path.ts';
import { localTime } from '../system/wording.ts';
import { discardBatch, listBatches, type QuarantineBatch, restoreBatch } from '../workspace/planted/quarantine.ts';
import type { Command, Definition, Invocation } from './command.ts';
import { print, printJson } from './output.ts';

const LIST: Command = {
  usage: 'quarantine list',
  describe: 'List what is switched off, and where the copies are',
  options: ['json'],
  run: list,
};

export const command: Definition = {
  ...LIST,
  subcommands: [
    LIST,
    {
      usage: 'quarantine restore ID',
      describe: 'Put it back, and accept it from now on',
      mostOperands: 1,
      run: restore,
    },
    {
      usage: 'quarantine discard ID',
      describe: 'Delete the copy',
      mostOperands: 1,
      run: discard,
    },
  ],
};

function list({ options }: Invocation): void {
  const batches = listBatches();
  if (options.json) printJson(batches.map(asJson));
  else if (batches.length === 0) note('Nothing is switched off.');
  else print(batches.map(asText).join('\n\n'));
}

async function restore(invocation: Invocation): Promise<void> {
  const { items } = await restoreBatch(idOf(invocation));
  print(items.map(({ summary }) => `Restored ${summary}`).join('\n'));
}

function discard(invocation: Invocation): void {
  discardBatch(idOf(invocation));
  print(`Deleted the copy ${idOf(invocation)}.`);
}

function idOf({ operands: [id] }: Invocation): string {
  if (id === undefined) throw usageFailure('This needs an ID.', 'Run `codex-devpod quarantine` for the ids.');
  return id;
}

function asText({ id, at, workspace, items }: QuarantineBatch): string {
  const lines = items.map(
    ({ summary, form, copy }) => `  ${summary}${form === 'removed' ? '' : `\n    copy: ${shownRaw(copy)}`}`,
  );
  return [`${id}  ${localTime(at)}  ${workspace}`, ...lines].join('\n');
}

function asJson({ id, at, workspace, items }: QuarantineBatch): unknown {
  const files = items.map(({ file, summary, copy }) => ({ file: fromRaw(file), summary, copy: fromRaw(copy) }));
  return { id, at: new Date(at).toISOString(), workspace, items: files };
}
