import { EngineApi } from '../../link/engine-api.ts';
import { dockerEndpoint } from '../../link/engine-endpoint.ts';
import { startExec, startExecOnTerminal } from '../../link/engine-exec.ts';
import { engineLink } from '../../link/engine-link.ts';
import { hasCode } from '../../system/errors.ts';
import type { Engine } from './engine.ts';
import { fromInspectReport, fromListReport, type ImageReport, type InspectReport, type ListReport } from './reports.ts';
import { IMAGE_COMMANDS, STOP_GRACE_SECONDS } from './spec.ts';

/** Docker, through its API: starting the `docker` command would cost more than the requests do. */
export function dockerEngine(): Engine {
  const endpoint = dockerEndpoint();
  const api = new EngineApi(endpoint);
  const lookUp = <Report>(kind: string, name: string): Promise<Report | undefined> =>
    api.call<Report>('GET', `/${kind}/${encodeURIComponent(name)}/json`).catch((error: unknown) => {
      if (hasCode(error, 'engine-not-found')) return undefined;
      throw error;
    });
  return {
    name: 'docker',
    address: endpoint.address,
    async list(label) {
      const filters = encodeURIComponent(JSON.stringify({ label: [label] }));
      return (await api.call<ListReport[]>('GET', `/containers/json?all=1&filters=${filters}`)).map(fromListReport);
    },
    async inspect(container) {
      const report = await lookUp<InspectReport>('containers', container);
      return report && fromInspectReport(report);
    },
    imageLabels: async (image) => (await lookUp<ImageReport>('images', image))?.Config?.Labels ?? {},
    imageId: async (image) => (await lookUp<ImageReport>('images', image))?.Id,
    imageCommands: IMAGE_COMMANDS,
    create: async (spec) => (await import('./docker-create.ts')).createContainer(api, spec),
    start: (id) => api.call('POST', `/containers/${id}/start`),
    stop: (id) => api.call('POST', `/containers/${id}/stop?t=${STOP_GRACE_SECONDS}`),
    remove: (id) => api.call('DELETE', `/containers/${id}?force=1&v=1`),
    link: (id, user) =>
      engineLink(
        (command) => startExec(api, id, command, user),
        (command) => startExecOnTerminal(api, id, command, user),
        () => api.closeIdle(),
      ),
  };
}
