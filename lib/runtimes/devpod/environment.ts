import { caller } from '../../system/caller.ts';
import { toolEnvironment } from '../devcontainer/tool-environment.ts';
import { withoutRegistryLogins } from './registry-logins.ts';
import type { PodTool } from './tools.ts';

/** The variables that DevPod and its providers need, beyond those of any container tool. */
const SETTINGS = new Set(
  [
    'SHELL KUBECONFIG AWS_PROFILE AWS_REGION AWS_DEFAULT_REGION AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE',
    'CLOUDSDK_CONFIG CLOUDSDK_ACTIVE_CONFIG_NAME GOOGLE_APPLICATION_CREDENTIALS AZURE_CONFIG_DIR',
  ].flatMap((line) => line.split(' ')),
);

/** The tool's own variables, without its prefix. */
const OWN_SETTINGS = ['HOME', 'DISABLE_TELEMETRY', 'SKIP_VERSION_CHECK', 'AGENT_URL'];

/** What a provider may need to sign in to its machine. */
const PROVIDER_SECRET = /^(?:AWS|AZURE|CLOUDSDK|GOOGLE|GCLOUD|DIGITALOCEAN|HCLOUD|CIVO)_/;

export type DevpodCommand = 'up' | 'ssh' | 'status' | 'stop' | 'delete';

export interface EnvironmentPolicy {
  tool: PodTool;
  /** The tool would offer the host's registry logins to a build inside the container. */
  offersLogins: boolean;
  /** With a remote agent, nothing of this environment is written into the container. */
  hasRemoteAgent: boolean;
  /** The project's approved `localEnv` values. */
  approved: Record<string, string>;
}

/** The whole environment for one `devpod` command. A command that starts a container may write all of it there. */
export function devpodEnvironment(
  command: DevpodCommand,
  configFile: string,
  { tool, offersLogins, hasRemoteAgent, approved }: EnvironmentPolicy,
): NodeJS.ProcessEnv {
  const own = OWN_SETTINGS.map((name) => tool.variablePrefix + name);
  const isWanted = (name: string): boolean =>
    SETTINGS.has(name) || own.includes(name) || (hasRemoteAgent && PROVIDER_SECRET.test(name));
  const isSafe = ([name, value = '']: [string, string | undefined]): boolean => {
    // `up` forwards the agent to lifecycle commands whenever it can see one.
    if (name === 'SSH_AUTH_SOCK') return hasRemoteAgent && command !== 'up';
    return hasRemoteAgent || !holdsCredentials(name, value);
  };
  const wanted = [
    ...Object.entries(toolEnvironment({})),
    ...Object.entries(caller().env).filter(([name]) => isWanted(name)),
  ];
  return {
    ...approved,
    ...Object.fromEntries(wanted.filter(isSafe)),
    ...(offersLogins && withoutRegistryLogins()),
    [`${tool.variablePrefix}CONFIG`]: configFile,
  };
}

/** A proxy's user name alone can be a token; in `ssh://user@host` it is just a name. */
function holdsCredentials(name: string, value: string): boolean {
  if (/^https?_proxy$/i.test(name)) return value.includes('@');
  return /:\/\/[^/]*:[^/]*@/.test(value);
}
