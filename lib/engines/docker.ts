import { readFileSync } from 'node:fs';
import { EngineApi } from '../link/engine-api.ts';
import { dockerEndpoint } from '../link/engine-endpoint.ts';
import { startExec, startExecOnTerminal } from '../link/engine-exec.ts';
import { engineLink } from '../link/engine-link.ts';
import { fallbackOn } from '../system/errors.ts';
import { dockerNetworks } from './docker-networks.ts';
import type { ContainerReport, Engine, EngineInfo } from './engine.ts';
import { engineOutput } from './engine-command.ts';
import { besidesIdleSessions } from './in-use.ts';
import { createOnPodman } from './podman.ts';
import { fromInspectReport, fromListReport, type ImageReport, type InspectReport, type ListReport } from './reports.ts';
import { IMAGE_COMMANDS, STOP_GRACE_SECONDS } from './spec.ts';

interface InfoReport {
  SecurityOptions?: string[] | null;
  MemTotal: number;
  /** Only Podman gives this field. */
  Rootless?: boolean;
}

/** Docker, through its API: starting the `docker` command would cost more than the requests do. */
export function dockerEngine(): Engine {
  const endpoint = dockerEndpoint();
  const api = new EngineApi(endpoint);
  const ifGone = fallbackOn('engine-not-found', undefined);
  const lookUp = <Report>(kind: string, name: string): Promise<Report | undefined> =>
    api.call<Report>('GET', `/${kind}/${encodeURIComponent(name)}/json`).catch(ifGone);
  const isLocal = endpoint.address.startsWith('unix:');
  const info = async (): Promise<EngineInfo> => {
    const report = await api.call<InfoReport>('GET', '/info');
    const has = (name: string): boolean => report.SecurityOptions?.includes(`name=${name}`) ?? false;
    const isRootless = report.Rootless ?? has('rootless');
    return { isPodman: api.isPodman, isRootless, hasSelinux: has('selinux'), memoryBytes: report.MemTotal };
  };
  return {
    name: 'docker',
    address: endpoint.address,
    info,
    async list(label) {
      const filters = encodeURIComponent(JSON.stringify(label === undefined ? {} : { label: [label] }));
      const reports = await api.call<ListReport[]>('GET', `/containers/json?all=1&filters=${filters}`);
      return reports.map((report) => fromListReport(report, isLocal));
    },
    async inspect(container) {
      const report = await lookUp<InspectReport>('containers', container);
      return report && fromInspectReport(report, isLocal);
    },
    imageLabels: async (image) => (await lookUp<ImageReport>('images', image))?.Config?.Labels ?? {},
    imageUser: async (image) => (await lookUp<ImageReport>('images', image))?.Config?.User,
    imageId: async (image) => (await lookUp<ImageReport>('images', image))?.Id,
    imageCommands: IMAGE_COMMANDS,
    async create(spec) {
      const about = await info();
      // Podman's copy of Docker's API takes no inline seccomp profile, and cannot be told to leave out its proxies.
      if (about.isPodman) return createOnPodman(spec, about, endpoint.address);
      return (await import('./docker-create.ts')).createContainer(api, spec, about);
    },
    start: (id) => api.call('POST', `/containers/${id}/start`),
    stop: (id) => api.call('POST', `/containers/${id}/stop?t=${STOP_GRACE_SECONDS}`),
    // Docker briefly lists a container whose creation was cancelled, so one may be gone before we remove it.
    remove: (id) => api.call<undefined>('DELETE', `/containers/${id}?force=1&v=1`).catch(ifGone),
    link: (id, user) => ({
      ...engineLink(
        (command) => startExec(api, id, command, user),
        (command) => startExecOnTerminal(api, id, command, user),
        () => api.closeIdle(),
      ),
      isLocal,
    }),
    networks: dockerNetworks(api, isLocal),
    unpack: (id, archive) => api.call('PUT', `/containers/${id}/archive?path=/`, readFileSync(archive)),
    report: (id) => api.call('GET', `/containers/${id}/json`),
    isInUse: besidesIdleSessions(async (id) =>
      Boolean((await lookUp<ContainerReport>('containers', id))?.ExecIDs?.length),
    ),
    writtenBytes: async (id) =>
      (await api.call<{ SizeRw?: number }>('GET', `/containers/${id}/json?size=1`)).SizeRw ?? 0,
    processTable: (id) => engineOutput('docker', ['top', id, '-o', 'pid,args']),
    async quirks() {
      const { isPodman, hasSelinux } = await info();
      return {
        copiesProxies: isPodman,
        podmanSocket: isPodman ? endpoint.address : undefined,
        needsNoLabel: hasSelinux,
      };
    },
  };
}
