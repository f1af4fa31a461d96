import type { LocatedConversation } from '../../session/resume.ts';
import type { SessionSpec } from '../../session/spec.ts';
import { usageFailure } from '../../system/errors.ts';
import type { Definition, Invocation } from '../command.ts';
import { command as review } from './review.ts';
import { ONE_TURN, runTurn, turnSpecOf } from './turn.ts';

export const command: Definition = {
  ...ONE_TURN,
  remark: "Codex's own options can be given as they are, such as -c, --image and --output-schema.",
  options: [...ONE_TURN.options, 'session-id', 'detach'],
  subcommands: [
    {
      ...ONE_TURN,
      usage: 'exec resume ID|--last [PROMPT]',
      describe: 'Run one more turn of a conversation',
      options: [...ONE_TURN.options, 'last', 'all', 'detach'],
      mostOperands: 2,
      completes: ['conversations'],
      run: resume,
    },
    { ...review, usage: 'exec review [PROMPT]', describe: 'The same as `codex-devpod review`' },
  ],
  run: (invocation) => {
    const wanted = invocation.options['session-id'];
    return run(invocation, wanted === undefined ? undefined : (spec) => locate(wanted, spec));
  },
};

function resume(invocation: Invocation): Promise<number> {
  const { options, operands } = invocation;
  const [wanted, ...prompt] = operands;
  if (options.last ? prompt.length > 0 : wanted === undefined)
    throw usageFailure('`exec resume` needs either an id or --last.', '`codex-devpod sessions` lists the ids.');
  if (!options.last) return run({ ...invocation, operands: prompt }, (spec) => locate(wanted ?? '', spec));
  return run(invocation, async (spec) =>
    (await import('../conversations/latest.ts')).latestConversation(spec, options.all),
  );
}

async function locate(wanted: string, spec: SessionSpec): Promise<LocatedConversation> {
  return (await import('../../session/resume.ts')).locateConversation(wanted, spec);
}

async function run(
  invocation: Invocation,
  find?: (spec: SessionSpec) => Promise<LocatedConversation>,
): Promise<number> {
  const { operands: prompt, rest } = invocation;
  if (prompt[0]?.trim() === '' || (prompt.length === 0 && rest.length === 0 && process.stdin.isTTY)) {
    throw usageFailure('exec needs a prompt.', 'Give it in quotes, or give - and pipe it in.');
  }
  const asked = turnSpecOf(invocation);
  if (!find) return runTurn({ ...asked, prompt }, invocation);
  const { id, spec } = await find(asked);
  const { holderOf, inUse } = await import('../../conversations/claims.ts');
  const holder = holderOf(id);
  if (holder) throw inUse(holder);
  return runTurn({ ...spec, command: ['resume', id], prompt }, invocation);
}
