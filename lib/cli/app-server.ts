import { once } from 'node:events';
import type { EditorMethods } from '../service/protocol.ts';
import { SESSION_SETTINGS, without } from '../settings/uses.ts';
import { caller, setProcessCaller } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { serviceIfWanted } from './client/service.ts';
import { type Definition, type Invocation, specOf } from './command.ts';

export const command: Definition = {
  remark: 'An editor runs this itself, once you have named codex-devpod as its Codex.',
  settings: without(SESSION_SETTINGS, 'worktree', 'training-gpus', 'train-python'),
  run,
};

async function run(invocation: Invocation): Promise<void> {
  const { stdin, stdout, stderr } = process;
  // The editor has stdin and stdout, so nothing else may print there or ask on them.
  const { user } = caller();
  const stdio = { stdin, stdout: stderr, stderr } as unknown as typeof process;
  setProcessCaller({ ...caller(), stdio, user: { ...user, canAsk: () => false } });

  const spec = specOf(invocation);
  const channel = await serviceIfWanted(spec.settings);
  const service = channel?.peer ?? (await methodsInProcess(invocation.cleanup));
  await service.attachEditor(spec);

  async function passInput(): Promise<void> {
    for await (const text of stdin.setEncoding('utf8')) await service.fromEditor(text as string);
  }
  async function passOutput(): Promise<never> {
    for (;;) if (!stdout.write(await service.toEditor())) await once(stdout, 'drain');
  }
  await Promise.race([passInput(), passOutput()]);
}

async function methodsInProcess(cleanup: Cleanup): Promise<EditorMethods> {
  const { SessionPool } = await import('../session/pool/pool.ts');
  const { editorMethods } = await import('../service/editor-methods.ts');
  return editorMethods({ sessions: new SessionPool(0), pid: process.pid, cleanup });
}
