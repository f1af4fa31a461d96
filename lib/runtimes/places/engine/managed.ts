import path from 'node:path';
import { workspaceStateFolder } from '../../../workspace/memory.ts';
import { provideImage } from '../../managed/image.ts';
import { managedProject } from '../../managed/project.ts';
import { specWithoutMounts } from '../../managed/spec.ts';
import { awaitStart } from '../../managed/start.ts';
import { accountMounts, HOME } from '../../managed/user.ts';
import { type CopyJob, machineName } from '../machine.ts';
import { TASK_LABEL } from '../traits.ts';
import type { Created, EngineSite } from './created.ts';
import { mountWorkspace, sharedMounts } from './mounts.ts';

/** No file of the host is shared, so the ids need not be the user's. Our images have a name for these. */
const USER = { uid: 1000, gid: 1000 };

/** Makes the container of a task whose project has no devcontainer. */
export async function createManaged({ engine, isLocal }: EngineSite, job: CopyJob): Promise<Created> {
  const settings = { ...job.request.container, ...(job.isGated && { network: 'gate' }) };
  const project = { ...managedProject(job.folder), stateFolder: path.join(workspaceStateFolder(job.key), 'container') };
  const copy = mountWorkspace(job, [], project.directory);
  const volumes = [...copy.volumes, { name: `${machineName(job)}-home`, target: HOME, startsEmpty: true }];
  const shared = sharedMounts(job, isLocal);
  await provideImage(engine, settings);
  const id = await engine.create({
    ...specWithoutMounts(project, settings, { [TASK_LABEL]: job.source.id }, USER),
    name: machineName(job),
    directory: copy.top,
    mounts: [...(isLocal ? accountMounts(project, USER) : []), ...shared.binds],
    volumes: [...volumes, ...shared.volumes],
  });
  const start = (): Promise<void> => engine.start(id).then(() => awaitStart(engine, id, job.name));
  return { ...copy, id, volumes, links: new Map(), needsFilesFirst: true, start };
}
