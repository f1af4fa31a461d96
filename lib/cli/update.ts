import { warn } from '../system/dialog.ts';
import { messageOf, usageFailure } from '../system/errors.ts';
import { refreshHostCodex } from '../update/host-codex.ts';
import { asVersion } from '../update/offer.ts';
import { updateOurselves } from '../update/update.ts';
import type { Definition, Invocation } from './command.ts';
import { print } from './output.ts';

export const command: Definition = {
  settings: ['update-source', 'update-check'],
  options: ['check'],
  mostOperands: 1,
  run,
};

async function run({ options, operands: [typed], cleanup }: Invocation): Promise<void> {
  const wanted = asVersion(typed);
  if (typed !== undefined && !wanted) {
    throw usageFailure(`${typed} is not a version.`, 'Give one such as 1.2.3. A source goes after --update-source.');
  }
  const isCheck = options.check ?? false;
  const updateCodex = async (): Promise<void> => {
    const outcome = await refreshHostCodex(isCheck);
    if (outcome) print(outcome);
  };
  try {
    print(await updateOurselves({ setting: options['update-source'], wanted, isCheck }, cleanup));
  } catch (error) {
    // Codex is worth updating all the same, but a second failure must not hide the first.
    await updateCodex().catch((other: unknown) => warn(messageOf(other)));
    throw error;
  }
  await updateCodex();
}
