/** A value that a shell may offer, and what it means. */
export type Candidate = readonly [value: string, meaning?: string];
/** Where a shell gets the values of an option or operand. */
export type Completer =
  'files' | 'folders' | 'workspaces' | 'worktrees' | 'conversations' | readonly string[] | (() => Promise<Candidate[]>);

export interface Option {
  type: 'string' | 'boolean';
  describe: string;
  /** What stands for its value in the help. */
  placeholder?: string;
  alias?: string;
  array?: boolean;
  choices?: readonly string[];
  /** For one that takes more than its `choices`. */
  completes?: Completer;
}

// This table is read on every start, so it imports nothing: the compiler checks its choices where they are used.
const text = (placeholder: string, describe: string, completes?: Completer) =>
  ({ type: 'string', placeholder, describe, completes }) as const;
const list = (...details: Parameters<typeof text>) => ({ ...text(...details), array: true }) as const;
const flag = (describe: string) => ({ type: 'boolean', describe }) as const;

export const packCandidates = async (): Promise<Candidate[]> =>
  Object.entries((await import('../../mcp/packs/registry.ts')).PACKS).map(([name, { describe }]) => [name, describe]);

const FORWARDS = ['gh', 'ssh', 'ssh-agent', 'ngrok', 'env-files'];

const WORKSPACE = {
  workspace: {
    ...text('WORKSPACE', 'Folder, devpod:NAME, devsy:NAME, docker:CONTAINER or ssh://HOST/DIR', 'workspaces'),
    alias: 'w',
  },
  worktree: text('NAME', 'Work in this worktree of the repository, making it if need be', 'worktrees'),
  runtime: {
    ...text('NAME', 'What runs the workspace'),
    choices: ['auto', 'devpod', 'devsy', 'docker', 'podman', 'container', 'local'],
  },
  config: text('FILE', 'Which devcontainer.json', 'files'),
  workdir: text('DIR', 'Directory in the workspace'),
  user: text('NAME', 'User in the workspace'),
  git: { ...text('MODE', "The container's git directory: its own, or this machine's"), choices: ['own', 'shared'] },
} as const;

const ACCESS = {
  sandbox: {
    ...text('MODE', "Codex's sandbox there"),
    choices: ['read-only', 'workspace-write', 'danger-full-access'],
  },
  port: { ...list('PORT', 'Reach a port of the workspace on loopback: HOST[:CONTAINER]'), alias: 'p' },
  forward: list('WHAT', `Let something of the host in: ${FORWARDS.join(', ')}, env:NAME`, FORWARDS),
  'ask-again': flag('Ask again about the host variables and ports that you refused'),
} as const;

const MODEL = {
  model: text('NAME', 'The model to use'),
  oss: flag('Use a local model, from Ollama or LM Studio; needs no login'),
  'oss-server-url': text('URL', 'The address of that server, or of any with the Responses API; implies --oss'),
  remory: text('URL', 'Use the Remory service at this address; needs no login'),
  fixture: text('FILE', 'Replay a scripted model; needs no login', 'files'),
} as const;

const TOOLS = {
  tools: list('PACKS', 'Tool packs to give Codex, with commas between; all, or none', packCandidates),
  'allow-tool': list('TOOLS', 'Let these tools send or delete without asking'),
  'mcp-config': list('FILE', 'More MCP servers: a file of mcpServers JSON, or of Codex TOML', 'files'),
  'mcp-scripts': flag("Run the scripts in the config folder's mcp/ as MCP servers; on unless set to false"),
  'research-tools': flag('Add the packs serper, docling and mineru'),
  'tools-venv': text('DIR', 'The Python environment that has Docling and MinerU', 'folders'),
} as const;

const CODEX = {
  version: text('VERSION', 'Codex in the workspace: host, latest or X.Y.Z. Alone, or as -V: our version', [
    'host',
    'latest',
  ]),
  sync: { ...text('WHEN', 'When to update Codex there'), choices: ['auto', 'always', 'never'] },
  'remote-codex': text('PATH', 'Use this Codex in the workspace as it is'),
  'remote-dir': text('DIR', 'Where to install Codex in the workspace'),
  codex: text('PATH', 'Codex executable on the host', 'files'),
  'codex-home': text('DIR', 'Codex home on the host', 'folders'),
  'codex-arg': list('ARG', 'One more argument for Codex, as after --'),
} as const;

const CONTAINER = {
  image: text('IMAGE', "The container's image: default, desktop or any other", ['default', 'desktop']),
  'base-image': text('IMAGE', 'What our images are built on'),
  network: text('NAME', 'A network of the engine, or none', ['none', 'default']),
  cpus: text('N', 'How many CPUs'),
  memory: text('SIZE', 'Memory limit, such as 8g'),
  'pids-limit': text('N', 'Most processes and threads'),
  'tmp-size': text('SIZE', 'Size of /tmp'),
  'shm-size': text('SIZE', 'Size of shared memory'),
  seccomp: text('FILE', 'A seccomp profile in place of ours', 'files'),
  gpus: text('GPUS', 'Which GPUs: all, or devices such as 0,1', ['all']),
  platform: text('NAME', "The container's platform", ['linux/amd64', 'linux/arm64']),
  rosetta: flag("Run x86-64 programs on Apple's runtime"),
  'dns-search': list('DOMAIN', 'A DNS search domain'),
  remember: flag('Keep a looser --network, --seccomp or --gpus for later runs'),
} as const;

const REMORY = {
  'model-path': text('DIR', "A folder with the model's tokenizer, in place of a download", 'folders'),
  'online-training': flag("Give this session's compactions to the trainer"),
  'training-gpus': text('GPUS', 'The GPUs to train on, such as 2,3'),
  'train-python': text('PATH', "The Python that has Remory's trainer", 'files'),
} as const;

const TRANSCRIPTION = {
  'transcription-service-url': text('URL', "Use another machine's worker"),
  'transcription-plain-http': flag('Allow that address to be unencrypted'),
  'transcription-runtime': {
    ...text('NAME', 'What runs our worker'),
    choices: ['auto', 'docker', 'podman', 'local'],
  },
  'transcription-model': text('NAME', 'A Whisper model such as small, or a ggml file', 'files'),
  'transcription-gpus': text('GPUS', 'Which GPUs: all, none, or devices such as 0,1', ['all', 'none']),
  'transcription-base-image': text('IMAGE', "What the worker's image is built on"),
  'transcription-port': text('PORT', "The worker's port; default 8765, and 0 for a free one"),
  'transcription-idle-minutes': text('N', 'When a worker started on demand stops; default 15'),
} as const;

const GENERAL = {
  parallel: text('N', 'How many runs at once; default 4'),
  'harness-source': text('SOURCE', 'The template that `harness` imports by default', 'folders'),
  'update-source': text('SOURCE', 'Where updates come from: checkout, git URL, feed or github:OWNER/REPO', 'folders'),
  'update-check': flag('Look for updates once a day; on unless set to false'),
  yes: { ...flag('Accept the questions; never lowers isolation'), alias: 'y' },
} as const;

/** Each can also be set by a `CODEX_DEVPOD_<NAME>` variable, or in `config.toml`. */
export const SETTINGS = {
  ...WORKSPACE,
  ...ACCESS,
  ...MODEL,
  ...TOOLS,
  ...CODEX,
  ...CONTAINER,
  ...REMORY,
  ...TRANSCRIPTION,
  ...GENERAL,
} as const satisfies Record<string, Option>;

export type SettingName = keyof typeof SETTINGS;

/** By the title that each has in the help. */
export const SETTING_GROUPS = {
  Workspace: namesIn(WORKSPACE),
  Access: namesIn(ACCESS),
  Model: namesIn(MODEL),
  Tool: namesIn(TOOLS),
  Codex: namesIn(CODEX),
  'Managed container': namesIn(CONTAINER),
  Remory: namesIn(REMORY),
  Transcription: namesIn(TRANSCRIPTION),
  General: namesIn(GENERAL),
};

function namesIn(group: Partial<typeof SETTINGS>): SettingName[] {
  return Object.keys(group) as SettingName[];
}

/** Options of single commands. */
export const COMMAND_OPTIONS = {
  json: flag('Print JSON'),
  'session-id': text('ID', 'Continue this conversation', 'conversations'),
  last: flag("This workspace's latest conversation"),
  all: flag('List every one, not only the latest or those that are open'),
  overwrite: flag('Replace files that differ without asking'),
  remove: flag('Forget what is stored'),
  check: flag('Only say whether there is an update'),
  tag: text('NAME', 'Name the image'),
  push: flag('Push it to the registry that --tag names'),
  'keep-branch': flag('Keep the branch, merged or not'),
  force: flag('Also discard uncommitted and unmerged work, which can be restored for 14 days'),
  'dry-run': flag('Only say what would be done'),
  'gateway-host': text('ADDRESS', 'Address to listen on; default 127.0.0.1'),
  'gateway-port': text('PORT', 'Port to listen on; default 4000, and 0 for a free one'),
  'watch-path': text('DIR', "The folder to watch; default the workspace's", 'folders'),
  'watch-pattern': list('GLOB', 'Only files that match this glob'),
  'watch-ignore': list('GLOB', 'Leave out files and folders that match this glob'),
  'monitor-prompt': text('FILE', 'The prompt template; default MONITOR.md in the folder', 'files'),
  'watch-template': text('TEXT', 'The prompt template, as text'),
  'watch-include-content': flag("Put the start of each file's text in the prompt"),
  'watch-content-bytes': text('N', 'How much of it; default 65536'),
  'watch-debounce': text('SECONDS', 'Seconds for which a file must stay as it is; default 2'),
  'watch-interval': text('SECONDS', 'Seconds between scans, for folders that send no notifications'),
  'watch-batch': text('N', 'Most files in one run; default 50'),
  'watch-max-runs': text('N', 'Most runs in an hour; default 120'),
  'watch-existing': flag('At the first start, also take the files that are there'),
  'watch-once': flag('Deal with what has changed, then exit'),
  'watch-state-file': text('FILE', 'Also keep a JSON file of the files that have had a run', 'files'),
  'new-session': flag('Start a new conversation'),
  save: flag('Leave the monitor for the service to run'),
  at: text('TIME', 'Once, at this date and time, such as 2027-03-01T09:30'),
  every: text('DURATION', 'At this interval, such as 90m'),
  daily: text('HH:MM', 'Each day at this time'),
  cron: text('EXPRESSION', 'When this cron expression matches'),
  timezone: text('ZONE', 'An IANA time zone; default: your own'),
  title: text('TEXT', 'A name for it'),
  description: text('TEXT', 'A note on what it is for'),
  'catch-up': { ...text('MODE', 'After missed slots, run the latest or none'), choices: ['latest', 'skip'] },
  conversation: { ...text('MODE', 'A new conversation for each run, or one for all'), choices: ['new', 'shared'] },
  timeout: text('DURATION', 'Stop a run after this long, such as 30m'),
  retries: text('N', 'How often to repeat a run that failed or was interrupted; default 0, for a monitor 2'),
  'fire-on-reload': flag('Also run at once, each time that it is added or enabled'),
  disabled: flag('Store it disabled, without opening the workspace'),
  format: { ...text('FORMAT', 'What to print'), choices: ['text', 'json', 'srt', 'vtt', 'report'] },
  language: text('LANGUAGE', 'The spoken language, such as en; default: detect it'),
  output: text('DIR', 'Write a file for each recording in this folder', 'folders'),
  limit: text('N', 'How many to list'),
  before: text('ID', 'Only runs with a lower id'),
  source: text('NAME', 'Only the runs of this source, such as trigger:ID'),
  state: {
    ...text('STATE', 'Only runs in this state'),
    choices: ['queued', 'running', 'succeeded', 'failed', 'timed-out', 'cancelled', 'interrupted', 'skipped'],
  },
} as const satisfies Record<string, Option>;

type One<Declared> = Declared extends { choices: readonly (infer Choice)[] }
  ? Choice
  : Declared extends { type: 'boolean' }
    ? boolean
    : string;
type Values<Table> = {
  -readonly [Name in keyof Table]?: Table[Name] extends { array: true } ? string[] : One<Table[Name]>;
};

export type Settings = Values<typeof SETTINGS>;

/** How a managed container is made, as the user wrote it. */
export type ContainerSettings = Values<typeof CONTAINER>;

/** What a command is run with. */
export interface Invocation {
  options: Settings & Values<typeof COMMAND_OPTIONS>;
  /** The options that were typed, as opposed to configured. */
  typed: Settings;
  /** The words after the command's name. */
  operands: string[];
  /** The words after `--`. */
  rest: string[];
}
