import { type DevcontainerConfig, dockerfileOf } from './config.ts';

const ALWAYS = new Set([
  ...['$schema', 'name', 'features', 'overrideFeatureInstallOrder', 'containerEnv', 'remoteEnv', 'containerUser'],
  ...['remoteUser', 'updateRemoteUserUID', 'userEnvProbe', 'overrideCommand', 'init', 'privileged', 'capAdd'],
  ...['securityOpt', 'mounts', 'workspaceFolder', 'forwardPorts', 'initializeCommand', 'onCreateCommand'],
  ...['updateContentCommand', 'postCreateCommand', 'postStartCommand', 'postAttachCommand', 'waitFor'],
  ...['portsAttributes', 'otherPortsAttributes'],
]);
const WITHOUT_COMPOSE = new Set(['image', 'build', 'dockerFile', 'context', 'appPort', 'runArgs', 'workspaceMount']);
const WITH_COMPOSE = new Set(['dockerComposeFile', 'service', 'runServices']);
const FOR_EDITORS = new Set(['customizations', 'extensions', 'settings', 'devPort']);
const NEVER = new Map([['secrets', 'pass each with ${localEnv:NAME} in remoteEnv']]);

interface UnusedProperty {
  name: string;
  reason: string;
  /** The property is meant for another kind of tool, so nobody expects it to apply. */
  isForEditors: boolean;
}

/** The properties of a `devcontainer.json` that have no effect on Docker and Podman. */
export function unusedProperties(config: DevcontainerConfig): UnusedProperty[] {
  const isCompose = config.dockerComposeFile !== undefined;
  const reasonFor = (name: string, value: unknown): string | undefined => {
    if (ALWAYS.has(name)) return undefined;
    if (name === 'image' && !isCompose && dockerfileOf(config)) return 'the Dockerfile is used';
    if (WITHOUT_COMPOSE.has(name)) return isCompose ? 'with Compose, set it in the Compose file' : undefined;
    if (WITH_COMPOSE.has(name)) return isCompose ? undefined : 'it needs dockerComposeFile';
    if (FOR_EDITORS.has(name)) return 'it is for editors';
    if (name === 'shutdownAction') return value === 'none' ? undefined : 'the container keeps running after you exit';
    return NEVER.get(name) ?? 'the specification has no such property';
  };
  const { hostRequirements, ...rest } = config;
  const unchecked = Object.keys(hostRequirements ?? {}).filter((name) => name !== 'gpu');
  return [
    ...Object.entries(rest).map(([name, value]) => ({ name, reason: reasonFor(name, value) })),
    ...unchecked.map((name) => ({ name: `hostRequirements.${name}`, reason: 'the machine is not checked' })),
  ].flatMap(({ name, reason }) => (reason ? [{ name, reason, isForEditors: FOR_EDITORS.has(name) }] : []));
}
