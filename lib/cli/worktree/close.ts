import { Failure } from '../../system/errors.ts';
import { note } from '../../system/terminal.ts';
import { containersByFolder, removeContainers, stopContainers } from '../../worktree/containers.ts';
import { type Finding, findLosses } from '../../worktree/losses.ts';
import { deleteBranch, removeWorktree } from '../../worktree/remove.ts';
import { exclusively, requireWorktree } from '../../worktree/repository.ts';
import type { Invocation } from '../options.ts';
import { getConsent, listed, liveFindings, remedies } from './consent.ts';
import { nameIn, repositoryOf } from './select.ts';

export async function run(invocation: Invocation): Promise<number> {
  const { options } = invocation;
  const wanted = nameIn(invocation, 'close');
  const repository = repositoryOf(options);
  const { name, folder, origin } = requireWorktree(repository, wanted);
  const keepsBranch = options['keep-branch'] ?? false;
  const check = async (): Promise<Finding[]> => {
    const { refusals, doubts } = await findLosses(repository, requireWorktree(repository, folder), keepsBranch);
    if (refusals.length === 0) return doubts;
    throw new Failure('unsaved-work', `The worktree ${name} was not closed.${listed(refusals)}`, {
      fix: remedies(refusals),
    });
  };
  await getConsent(`Closing ${name}`, [...(await check()), ...liveFindings(folder)], options.yes);

  // We may have been started in the folder that goes.
  process.chdir(repository.main);
  await exclusively(repository, async () => {
    const containers = (await containersByFolder())(folder);
    await stopContainers(containers);
    // Until it stopped, the container could still write.
    await check();
    await removeContainers(containers);
    await removeWorktree(repository, requireWorktree(repository, folder));
    const tip = origin?.madeBranch && !keepsBranch ? await deleteBranch(repository, origin.name) : undefined;
    note(`Closed ${name}. ${tip ? `Deleted its branch, which was at ${tip.slice(0, 12)}.` : 'No branch was deleted.'}`);
  });
  return 0;
}
