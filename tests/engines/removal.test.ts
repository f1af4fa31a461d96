import { expect, it } from 'vitest';
import { dockerEngine } from '../../lib/engines/docker.ts';
import { describeWithDocker, IMAGES, startContainer } from '../support/docker.ts';

describeWithDocker("Docker's engine", () => {
  it('removes a container, and does not mind one that has gone meanwhile', async () => {
    const [engine, id] = [dockerEngine(), startContainer(IMAGES.busybox)];
    await engine.remove(id);
    expect(await engine.inspect(id)).toBeUndefined();
    await expect(engine.remove(id)).resolves.toBeUndefined();
  });
});
