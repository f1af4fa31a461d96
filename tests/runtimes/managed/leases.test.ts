import { expect, test } from 'vitest';
import { labelsFor } from '../../../lib/runtimes/managed/container.ts';
import { leaseHolders } from '../../../lib/runtimes/managed/leases.ts';
import { managedProject } from '../../../lib/runtimes/managed/project.ts';
import { managedTarget } from '../../../lib/runtimes/managed/target.ts';
import { actFor, caller } from '../../../lib/system/caller.ts';
import { remember } from '../../../lib/workspace/memory.ts';
import { makeHost } from '../../support/host.ts';
import '../../support/user.ts';

test('an open that fails leaves the container with no lease', async () => {
  const host = makeHost();
  await actFor({ ...caller(), env: host.env }, async () => {
    const project = managedProject(`${host.root}/shop`);
    remember(project.key, { container: {} });
    const binds = [{ source: '/gone', target: '/gone', isUnresolved: true }];
    const container = { id: 'a', state: 'running', labels: labelsFor(project, {}, 'own', 'image'), binds };
    const engine = { name: 'docker', imageId: async () => 'image', link: () => ({ close: async () => undefined }) };
    const target = managedTarget(engine, project, { runtime: 'docker' }, container);
    await expect(target.open({ mayStart: true })).rejects.toMatchObject({ code: 'unknown-mount' });
    expect(leaseHolders(project)).toEqual([]);
  });
});
