import { reachService } from '../../service/reach.ts';
import type { CodexClientSpec } from '../../session/client-launch.ts';
import { usesService } from '../../settings/uses-service.ts';
import { note } from '../../system/dialog.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { keepTail, start } from '../../system/processes.ts';
import { printAsIs } from '../output.ts';
import type { Scope } from '../signals.ts';
import { resumeCommand, untilBroken } from './client.ts';

/** Has `codex exec` begin a turn as it always does, and then leaves that turn to the service. Prints the id. */
export async function runDetached(
  spec: Omit<CodexClientSpec, 'kind'>,
  { cleanup }: Scope,
  asJson = false,
): Promise<number> {
  if (!usesService(spec.settings)) {
    const fix = 'Leave out --detach, or add --service, which also holds where CI is set.';
    throw usageFailure('A detached turn runs in the service, which is turned off here.', fix);
  }
  const service = (await reachService()).peer;
  const { executable, args, cwd, env } = await service.attach({ ...spec, kind: 'detached' });
  const client = start(executable, args, { cwd, env });
  cleanup.add(() => client.stop());
  if (process.stdin.isTTY) client.stdin.end();
  else process.stdin.pipe(client.stdin);
  client.stdout.resume();
  const log = keepTail(client.stderr);
  const ended = new Promise((resolve) => client.stderr.once('close', resolve));
  await untilBroken(Promise.race([service.detachTurn(), ended]), service);
  const { conversation } = await service.summarize();
  await service.leave(conversation !== undefined);
  if (!conversation)
    throw new Failure('turn-failed', `The turn did not begin. ${log()}`, { fix: 'Correct that, and try again.' });
  printAsIs(asJson ? JSON.stringify({ type: 'thread.started', thread_id: conversation }) : conversation);
  note(`The turn goes on in the background. To join it, run:\n${resumeCommand(spec.typed, conversation)}`);
  return 0;
}
