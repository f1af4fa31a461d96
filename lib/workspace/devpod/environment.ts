import { toolEnvironment } from '../devcontainer/tool-environment.ts';

/** Beyond what any container tool needs: paths and settings for DevPod and its providers. */
const SETTINGS = new Set(
  [
    'SHELL DEVPOD_HOME DEVPOD_DISABLE_TELEMETRY DEVPOD_SKIP_VERSION_CHECK DEVPOD_AGENT_URL',
    'KUBECONFIG AWS_PROFILE AWS_REGION AWS_DEFAULT_REGION AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE',
    'CLOUDSDK_CONFIG CLOUDSDK_ACTIVE_CONFIG_NAME GOOGLE_APPLICATION_CREDENTIALS AZURE_CONFIG_DIR',
  ].flatMap((line) => line.split(' ')),
);

/** What a provider may need to sign in to its machine. */
const PROVIDER_SECRET = /^(?:AWS|AZURE|CLOUDSDK|GOOGLE|GCLOUD|DIGITALOCEAN|HCLOUD|CIVO)_/;

export interface EnvironmentPolicy {
  /** Then nothing of this environment is written into the container. */
  hasRemoteAgent: boolean;
  /** The project's approved `localEnv` values. */
  approved: Record<string, string>;
}

/** The whole environment for one `devpod` command. One that starts a container may write all of it in there. */
export function devpodEnvironment(
  command: 'up' | 'ssh' | 'status',
  configFile: string,
  { hasRemoteAgent, approved }: EnvironmentPolicy,
): NodeJS.ProcessEnv {
  const isWanted = (name: string): boolean => SETTINGS.has(name) || (hasRemoteAgent && PROVIDER_SECRET.test(name));
  const isSafe = ([name, value = '']: [string, string | undefined]): boolean => {
    // `up` forwards the agent to lifecycle commands whenever it can see one.
    if (name === 'SSH_AUTH_SOCK') return hasRemoteAgent && command !== 'up';
    return hasRemoteAgent || !holdsCredentials(name, value);
  };
  const wanted = [
    ...Object.entries(toolEnvironment({})),
    ...Object.entries(process.env).filter(([name]) => isWanted(name)),
  ];
  return { ...approved, ...Object.fromEntries(wanted.filter(isSafe)), DEVPOD_CONFIG: configFile };
}

/** A proxy's user name alone can be a token; in `ssh://user@host` it is just a name. */
function holdsCredentials(name: string, value: string): boolean {
  if (/^https?_proxy$/i.test(name)) return value.includes('@');
  return /:\/\/[^/]*:[^/]*@/.test(value);
}
