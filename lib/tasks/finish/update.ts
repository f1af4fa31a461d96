import { copyRef } from '../../git/copy/source.ts';
import type { Queue } from '../../runs/queue.ts';
import { findStart } from '../create.ts';
import { Tasks } from '../tasks.ts';
import { commitsOf, type Task } from '../task.ts';
import { queueReply } from '../turns.ts';
import { checkoutFor, gitOf } from './repository.ts';

/** Asks the agent to merge a later commit of the user's. False if the task has that commit already. */
export async function queueUpdate(queue: Queue, task: Task, from: string | undefined): Promise<boolean> {
  const git = gitOf(task);
  const { commit, branch = 'The project' } = await findStart(checkoutFor(task), from);
  if ((await git(['rev-list', '--max-count=1', commit, `^${commitsOf(task).base}`])) === '') return false;
  await git(['update-ref', copyRef(task.id, 'next'), commit]);
  const prompt = `${branch} has moved on to the commit ${commit}, which your repository has now. Commit your work, run \`git merge ${commit}\`, resolve any conflict so that both sides keep their intent, and commit the merge.`;
  queue.store.transaction(() => {
    new Tasks(queue.store).note(task.id, { next: commit });
    queueReply(queue, task.id, prompt);
  });
  return true;
}
