import path from 'node:path';
import type { Bridge } from '../bridge/bridge.ts';
import { saveWork } from '../git/copy/save.ts';
import type { CopySite } from '../git/copy/source.ts';
import { Store } from '../store/database.ts';
import { withLock } from '../store/lock.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { warn } from '../system/dialog.ts';
import { adviceOf } from '../system/errors.ts';
import type { CopyRequest } from '../workspace/copy.ts';
import { workspaceStateFolder } from '../workspace/memory.ts';
import { gitOf } from './finish/repository.ts';
import { Recorder } from './recorder.ts';
import { refuseClosed, Tasks } from './tasks.ts';
import type { SavedWork, Task, TaskStatus } from './task.ts';

/** The task's copy, over the link that its session has now. */
export function siteOf({ remote: { workspace } }: Bridge): CopySite {
  if (!workspace.copy) throw new Error('The workspace is not that of a task.');
  return { ...workspace.copy, link: workspace.link };
}

/** Brings the task's work into the host's repository, and notes how much it changes. */
export function saveTask(tasks: Tasks, task: Task, bridge: Bridge): Promise<SavedWork> {
  const save = async (): Promise<SavedWork> => {
    const { base, work } = await saveWork(task.launch.request.copy.source, siteOf(bridge));
    const summary = base === work ? '' : await gitOf(task)(['diff-tree', '-r', '-M', '--shortstat', base, work]);
    const count = (word: string): number => Number(new RegExp(`(\\d+) ${word}`).exec(summary)?.[1] ?? 0);
    const saved = { base, work, files: count('file'), added: count('insertion'), removed: count('deletion') };
    tasks.note(task.id, ({ next }) => ({ saved, isUnsaved: undefined, next: next === base ? undefined : next }));
    return saved;
  };
  return withLock(path.join(workspaceStateFolder(task.launch.key), 'save'), save, { isQuiet: true });
}

/**
 * Call it before a session opens a task's machine. The result, given the session's bridge, saves the work of the turns
 * that are no runs, such as those typed in the TUI.
 */
export function attendTask({ source: { id } }: CopyRequest, cleanup: Cleanup): (bridge: Bridge) => void {
  const tasks = new Tasks(new Store());
  cleanup.add(() => tasks.store.close());
  const task = tasks.get(id);
  refuseClosed(task);
  tasks.setMachine(id, 'up');
  // The machine may have been stopped just as this session began to open it.
  cleanup.add(() => tasks.setMachine(id, 'up'));

  return (bridge) => {
    let hasTurn = false;
    let saving: Promise<unknown> | undefined;
    const save = (): void => {
      hasTurn = false;
      saving = recordTypedTurn(tasks, tasks.get(id), bridge).catch((error: unknown) =>
        warn(`The task's work is not saved. ${adviceOf(error)}`),
      );
    };
    const follow = (): void => {
      const isAtWork = bridge.turns.atWork().length > 0;
      if (hasTurn && !isAtWork) save();
      if (hasTurn || !isAtWork || tasks.get(id).run.state === 'running') return;
      hasTurn = true;
      tasks.note(id, { isUnsaved: true });
    };
    bridge.turns.on('change', follow);
    cleanup.add(() => {
      bridge.turns.off('change', follow);
      if (hasTurn) save();
      return saving;
    });
  };
}

async function recordTypedTurn(tasks: Tasks, task: TaskStatus, bridge: Bridge): Promise<void> {
  const turn = await bridge.turns.lastTurnOf(task.conversationId ?? '', 'full');
  if (turn) new Recorder(tasks, task.id).replay(turn);
  await saveTask(tasks, task, bridge);
  if (turn?.status === 'completed') tasks.note(task.id, { mendedRun: task.run.id });
}
