import { expect, it } from 'vitest';
import { withDeadline } from '../../lib/system/deadline.ts';

it('reports the deadline, even if that makes the work fail at once', async () => {
  let stop;
  const work = new Promise((_resolve, reject) => (stop = reject));
  const late = () => {
    stop(new Error('stopped'));
    return new Error('late');
  };
  await expect(withDeadline(work, 1, late)).rejects.toThrow('late');
});
