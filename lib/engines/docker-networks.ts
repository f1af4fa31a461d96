import type { EngineApi } from '../link/engine-api.ts';
import { startAttached, startExec } from '../link/engine-exec.ts';
import { engineLink } from '../link/engine-link.ts';
import { Failure, fallbackOn, messageOf } from '../system/errors.ts';
import { peek } from '../system/files.ts';
import type { Process } from '../system/processes.ts';
import { COMPOSE_PROJECT, COMPOSE_SERVICE, HELPER_LABEL } from './engine.ts';
import type { EngineNetworks, HelperSpec } from './networks.ts';

/** Before this release, Docker's DNS server passes queries from a closed network to a resolver on the host's loopback. */
const FIRST_TIGHT_RESOLVER = 26;
const NO_HOST_ADDRESS = 'com.docker.network.bridge.inhibit_ipv4';

export function dockerNetworks(api: EngineApi, isLocal: boolean): EngineNetworks {
  const at = (network: string): string => `/networks/${encodeURIComponent(network)}`;
  return {
    report: (container) => api.call('GET', `/containers/${container}/json`),
    async obstacle(hasResolver) {
      const { Version } = await api.call<{ Version: string }>('GET', '/version');
      if (api.isPodman) return 'Podman cannot take a running container off its network';
      const mayLeak = !isLocal || /^\s*nameserver\s+(127\.|::1)/m.test(peek('/etc/resolv.conf')?.toString() ?? '');
      return hasResolver && mayLeak && Number.parseInt(Version) < FIRST_TIGHT_RESOLVER
        ? `Docker ${Version} may pass its DNS queries on, and ${FIRST_TIGHT_RESOLVER} is the first that does not`
        : undefined;
    },
    async provideClosed(network, labels) {
      const found = await api
        .call<{ Internal: boolean; Options: Record<string, string> | null }>('GET', at(network))
        .catch(fallbackOn('engine-not-found', undefined));
      const wanted = { Name: network, Internal: true, EnableIPv6: false, Options: { [NO_HOST_ADDRESS]: 'true' } };
      if (!found) return api.call('POST', '/networks/create', { ...wanted, Labels: labels, CheckDuplicate: true });
      if (found.Internal && found.Options?.[NO_HOST_ADDRESS] === 'true') return;
      throw new Failure(
        'id-taken',
        `The gate needs the name ${network} for a closed network, and an open one has it.`,
        {
          fix: 'Rename or remove that network.',
        },
      );
    },
    connect: (Container, network, { Aliases, IPAMConfig }) =>
      api.call('POST', `${at(network)}/connect`, { Container, EndpointConfig: { Aliases, IPAMConfig } }),
    disconnect: (Container, network) => api.call('POST', `${at(network)}/disconnect`, { Container, Force: true }),
    helperLink: (helper) => engineLink((command) => startHelper(api, helper, command)),
    // The shell is named by its path, since the container's user could plant an `sh` on PATH for root to run.
    rootLink: (container) => engineLink(([, ...args]) => startExec(api, container, ['/bin/sh', ...args], '0')),
  };
}

async function startHelper(
  api: EngineApi,
  { image, serves, name, beside }: HelperSpec,
  command: readonly string[],
): Promise<Process> {
  const settings = {
    Image: image,
    Entrypoint: command,
    Cmd: [],
    User: '0',
    WorkingDir: '/',
    OpenStdin: true,
    StdinOnce: true,
    AttachStdin: true,
    Healthcheck: { Test: ['NONE'] },
    // An image that Compose built would hand these labels on, and so make the helper one of the project's services.
    Labels: { [COMPOSE_PROJECT]: '', [COMPOSE_SERVICE]: '', [HELPER_LABEL]: serves },
    HostConfig: {
      NetworkMode: beside ? `container:${beside}` : 'none',
      CapDrop: ['ALL'],
      CapAdd: beside ? ['NET_ADMIN'] : [],
      SecurityOpt: ['no-new-privileges'],
      ReadonlyRootfs: true,
      AutoRemove: true,
      // The gate's traffic passes through the helper's stdout, which the engine would otherwise log.
      LogConfig: { Type: 'none' },
    },
  };
  const { Id } = await api
    .call<{ Id: string }>('POST', `/containers/create${name ? `?name=${name}` : ''}`, settings)
    .catch((cause: unknown) => {
      if (!messageOf(cause).includes('already in use')) throw cause;
      throw new Failure('in-use', `The container ${name} is running already.`, { fix: 'Try again.', cause });
    });
  return startAttached(api, Id);
}
