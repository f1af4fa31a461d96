/** Paths and settings that DevPod and its providers need. It may write them into the container. */
const HARMLESS = new Set(
  [
    'HOME USER LOGNAME PATH SHELL LANG TMPDIR SSL_CERT_FILE SSL_CERT_DIR',
    'XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS',
    'DEVPOD_HOME DEVPOD_DISABLE_TELEMETRY DEVPOD_SKIP_VERSION_CHECK DEVPOD_AGENT_URL',
    'DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_TLS_VERIFY DOCKER_API_VERSION',
    'DOCKER_BUILDKIT DOCKER_DEFAULT_PLATFORM CONTAINER_HOST CONTAINER_CONNECTION',
    'KUBECONFIG AWS_PROFILE AWS_REGION AWS_DEFAULT_REGION AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE',
    'CLOUDSDK_CONFIG CLOUDSDK_ACTIVE_CONFIG_NAME GOOGLE_APPLICATION_CREDENTIALS AZURE_CONFIG_DIR',
    'HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy',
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

/** The whole environment for one `devpod` command. */
export function devpodEnvironment(
  command: 'up' | 'ssh' | 'status',
  configFile: string,
  { hasRemoteAgent, approved }: EnvironmentPolicy,
): NodeJS.ProcessEnv {
  const mayHoldSecrets = hasRemoteAgent || command === 'status';
  const isAllowed = ([name, value = '']: [string, string | undefined]): boolean => {
    // `up` forwards the agent to lifecycle commands whenever it can see one.
    if (name === 'SSH_AUTH_SOCK') return mayHoldSecrets && command !== 'up';
    if (mayHoldSecrets) return HARMLESS.has(name) || PROVIDER_SECRET.test(name);
    return HARMLESS.has(name) && !holdsCredentials(name, value);
  };
  return {
    ...approved,
    ...Object.fromEntries(Object.entries(process.env).filter(isAllowed)),
    DEVPOD_CONFIG: configFile,
  };
}

/** A proxy's user name alone can be a token; in `ssh://user@host` it is just a name. */
function holdsCredentials(name: string, value: string): boolean {
  if (/^(?:https?|all)_proxy$/i.test(name)) return value.includes('@');
  return /:\/\/[^/]*:[^/]*@/.test(value);
}
