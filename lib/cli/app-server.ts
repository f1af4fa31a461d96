import { once } from 'node:events';
import type { EditorMethods } from '../service/protocol.ts';
import { SESSION_SETTINGS, without } from '../settings/uses.ts';
import { caller, setProcessCaller } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { usageFailure } from '../system/errors.ts';
import { serviceIfWanted } from './client/service.ts';
import { type Definition, type Invocation, specOf } from './command.ts';

export const command: Definition = {
  remark: 'An editor runs this itself, once you have named codex-devpod as its Codex.',
  settings: without(SESSION_SETTINGS, 'worktree', 'training-gpus', 'train-python'),
  takesCodexOptions: true,
  run,
};

async function run(invocation: Invocation): Promise<void> {
  const { stdin, stdout, stderr } = process;
  // The editor has stdin and stdout, so nothing else may print there or ask on them.
  const { user } = caller();
  const stdio = { stdin, stdout: stderr, stderr } as unknown as typeof process;
  setProcessCaller({ ...caller(), stdio, user: { ...user, canAsk: () => false } });

  const spec = specOf(invocation);
  refuseListener(spec.settings['codex-arg'] ?? []);
  const channel = await serviceIfWanted(spec.settings);
  const service = channel?.peer ?? (await methodsInProcess(invocation.cleanup));
  await service.attachEditor(spec);

  async function passInput(): Promise<void> {
    for await (const text of stdin.setEncoding('utf8')) await service.fromEditor(text as string);
    await service.fromEditor(undefined);
  }
  async function passOutput(): Promise<void> {
    for (let text; (text = await service.toEditor()) !== undefined;)
      if (!stdout.write(text)) await once(stdout, 'drain');
  }
  // If the service has gone, the output says so.
  passInput().catch(() => undefined);
  await passOutput();
}

function refuseListener(codexWords: string[]): void {
  const listen = codexWords.findLast((word) => word.startsWith('--listen'));
  if (listen !== undefined && listen !== '--listen=stdio://')
    throw usageFailure('`codex-devpod app-server` serves only stdio.', 'Leave out --listen.');
}

async function methodsInProcess(cleanup: Cleanup): Promise<EditorMethods> {
  const { SessionPool } = await import('../session/pool/pool.ts');
  const { editorMethods } = await import('../service/editor-methods.ts');
  return editorMethods({ sessions: new SessionPool(0), pid: process.pid, cleanup });
}
