import { expect, vi } from 'vitest';
import { projectForTasks } from './task-project.ts';
import { PATIENCE } from './terminal.ts';
import { fixture } from './turns.ts';

export { machineOf } from './task-project.ts';

/** A project whose tasks have a scripted model. */
export function taskProject(host, options?) {
  const project = projectForTasks(host, options);
  return {
    ...project,
    /** Starts a task whose model replays these steps, and gives its name. */
    async start(name, steps, ...more) {
      const model = fixture(host, steps, { repeat: true });
      return (await project.must('new', '--name', name, ...model, ...more, `Do ${name}`)).stdout.trim();
    },
    /** Gives the task's record once it fits. */
    until: (name, fits) =>
      vi.waitFor(
        async () => {
          const record = await project.show(name);
          expect(record, record.lastLine).toMatchObject(fits);
          return record;
        },
        { ...PATIENCE, interval: 500 },
      ),
  };
}
