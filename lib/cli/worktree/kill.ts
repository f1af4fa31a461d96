import { note } from '../../system/dialog.ts';
import { settleUnfinished } from '../../worktree/closed/settle.ts';
import { getConsent, liveConcerns } from '../../worktree/concerns.ts';
import { containersByFolder, stopContainers } from '../../worktree/containers.ts';
import { requireWorktree } from '../../worktree/repository.ts';
import type { Invocation } from '../command.ts';
import { nameIn, repositoryOf } from './select.ts';

export async function run(invocation: Invocation): Promise<void> {
  const { options } = invocation;
  const wanted = nameIn(invocation, 'kill');
  const repository = repositoryOf(options);
  await settleUnfinished(repository);
  const { name, folder } = requireWorktree(repository, wanted);
  const containers = (await containersByFolder())(folder);
  if (containers.every(({ container }) => ['exited', 'created', 'stopped'].includes(container.state))) {
    note(`Found no running container of ${name}.`);
    return;
  }
  await getConsent(`Stopping ${name}`, liveConcerns(folder), options.yes);
  await stopContainers(containers);
  note(`Stopped ${name}. Its files are kept in ${folder}.`);
}
