import { CONTAINER } from '../../workspace/abilities.ts';
import type { Runtime } from '../runtime.ts';
import { POD_TOOLS } from './tools.ts';

/** A workspace of DevPod or of its fork Devsy. */
export const devpodRuntime: Runtime = {
  name: 'devpod',
  abilities: CONTAINER,
  addresses: POD_TOOLS.map((tool) => ({
    form: `${tool.name}:NAME`,
    allows: [tool.name],
    select: async (name, request) => (await import('./target.ts')).devpodTargetByName(name, request, tool),
  })),
  choices: Object.fromEntries(POD_TOOLS.map(({ name, title }) => [name, title])),
  async selectDirectly(request) {
    const name = (await import('./installed.ts')).bareWorkspaceName(request);
    return name === undefined ? undefined : (await import('./target.ts')).devpodTargetByName(name, request);
  },
  async selectProject(project, request) {
    const { findDevpodTarget, newDevpodTarget } = await import('./target.ts');
    return (await findDevpodTarget(project, request)) ?? newDevpodTarget(project, request);
  },
  async listStacks(found) {
    const tools = (await import('./installed.ts')).installedPodTools();
    return tools.length > 0 ? (await import('./stacks.ts')).devpodStacks(tools, found) : [];
  },
  listWorkspaces: async () => (await import('./records.ts')).listDevpodWorkspaces(),
  loadChecks: () => import('./doctor.ts'),
};
