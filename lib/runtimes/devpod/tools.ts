/** Everything that differs between DevPod and its fork Devsy. Their files and their other flags are the same. */
export interface PodTool {
  /** The tool's program, `--runtime` value and address scheme, and the word in its folders and labels. */
  name: 'devpod' | 'devsy';
  title: string;
  site: string;
  /** The prefix of the tool's environment variables. */
  variablePrefix: string;
  /** False if some versions keep to the default folder, whatever the variable for the home says. */
  alwaysMovesHome: boolean;
  /** What comes before `up`, `ssh`, `status`, `list`, `stop` and `delete`. */
  verbGroup: string[];
  plainLog: string[];
  jsonResult: string[];
  noEditor: string;
  /** The subcommand that is the SSH server in a container. */
  sshServer: string;
  /** More context options to turn off. */
  optionsOff: string[];
  /** Whether `SSH_INJECT_DOCKER_CREDENTIALS` also covers a build inside the container. */
  canWithholdLogins: boolean;
}

export const DEVPOD: PodTool = {
  name: 'devpod',
  title: 'DevPod',
  site: 'https://devpod.sh',
  variablePrefix: 'DEVPOD_',
  alwaysMovesHome: true,
  verbGroup: [],
  plainLog: ['--log-output', 'raw'],
  jsonResult: ['--output', 'json'],
  noEditor: '--open-ide=false',
  sshServer: 'helper ssh-server',
  optionsOff: [],
  canWithholdLogins: false,
};

export const DEVSY: PodTool = {
  name: 'devsy',
  title: 'Devsy',
  site: 'https://devsy.sh',
  variablePrefix: 'DEVSY_',
  alwaysMovesHome: false,
  verbGroup: ['workspace'],
  plainLog: ['--log-output', 'text'],
  jsonResult: ['--result-format', 'json'],
  noEditor: '--ide-launch=skip',
  sshServer: 'internal ssh-server',
  // With a tunnel, `up` listens on the host and does not end.
  optionsOff: ['SSH_TUNNEL_MODE'],
  canWithholdLogins: true,
};

export const POD_TOOLS = [DEVPOD, DEVSY];

export function podToolNamed(name: string | undefined): PodTool | undefined {
  return POD_TOOLS.find((tool) => tool.name === name);
}

/** A command line to quote in advice, such as `devsy workspace list`. */
export function commandLine({ name, verbGroup }: PodTool, ...words: string[]): string {
  return [name, ...verbGroup, ...words].join(' ');
}
